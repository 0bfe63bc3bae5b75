import { readFileSync } from "node:fs";
import { Frontier } from "@sprag/core";
import { expect, test } from "vitest";
import { includes, isPrefix } from "../../packages/receipts/src/merkle-proofs.js";
import { sharedData } from "../support/shared-data.js";
import { digest, rootOf } from "./tokens.js";

const hex = (base64) => Buffer.from(base64 ?? "", "base64").toString("hex");

test("all 196 published cases of inclusion and consistency give their expected result", (context) => {
  const { inclusion, consistency } = JSON.parse(
    readFileSync(sharedData(context, "merkle-proofs.json"), "utf8"),
  );
  const results = [
    ...inclusion.map(({ treeSize, root, leafHash, leafIdx, proof }) =>
      includes({ size: treeSize, root: hex(root) }, hex(leafHash), leafIdx, (proof ?? []).map(hex)),
    ),
    ...consistency.map(({ size1, root1, size2, root2, proof }) =>
      isPrefix({ size: size1, root: hex(root1) }, { size: size2, root: hex(root2) }, (proof ?? []).map(hex)),
    ),
  ];
  expect(results).toHaveLength(196);
  expect([...inclusion, ...consistency].filter(({ wantErr }, index) => wantErr === results[index])).toEqual(
    [],
  );
});

test("a frontier has the root of the recursive definition at every size", () => {
  const frontier = new Frontier();
  const digests = [];
  for (let size = 0; size <= 70; size++) {
    expect([frontier.size, frontier.root]).toEqual([size, rootOf(digests)]);
    digests.push(digest(size));
    frontier.add(digests[size]);
  }
});
