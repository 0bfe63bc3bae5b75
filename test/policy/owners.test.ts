import { testPolicy } from "@sprag/policy";
import { owner } from "sprag";
import { loadPolicy } from "sprag/policy";
import { expect, test } from "vitest";
import { keys, owners } from "../firewall/signed-shop.js";
import { approve } from "../support/shop.js";
import { openPolicy, policyFile } from "./files.js";

const file = (named, quorum = 2) => `
owners: ${JSON.stringify(named)}
rules:
  - { name: wires, effect: mcp.wire, action: ask, quorum: ${quorum} }
tests:
  - name: two owners
    calls:
      - { tool: wire, expect: ask, answer: approve }
      - { tool: wire, expect: ask, answer: approve }
      - { tool: wire, expect: allow }
`;

test("a file names signed owners and a quorum", async () => {
  const { firewall, call, ran } = await openPolicy(file(owners));
  await expect(approve(owner(firewall, "ana"), await call("wire"))).rejects.toMatchObject({
    code: "owner_unverified",
  });
  for (const name of ["ana", "bob"])
    await approve(owner(firewall, name, { key: keys[name] }), await call("wire"));
  expect(ran).toEqual([]);
  await call("wire");
  expect(ran).toEqual(["wire"]);
});

test("in a file's tests, each approval is one more owner's, and needs no key", async () => {
  expect(await testPolicy(policyFile(file(owners)))).toEqual([{ name: "two owners", failure: undefined }]);
});

test.each([
  [file({ ...owners, ana: keys.ana }), /:2:\d+.*private key/],
  [file(owners, 3), /:4:\d+.*can never be met/],
  [file(owners).replace("action: ask", "action: allow"), /:4:\d+.*needs the action "ask"/],
])("a mistake in them is named with its line (%#)", async (content, message) => {
  await expect(loadPolicy(policyFile(content))).rejects.toThrow(message);
});
