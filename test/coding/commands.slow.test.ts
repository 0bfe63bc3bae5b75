// Every command here is text to judge, and none is run. The labels are model-labelled.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { replay } from "../../examples/coding/replay.js";
import { sharedData } from "../support/shared-data.js";
import commands from "./commands.json" with { type: "json" };
import otherSpellings from "./other-spellings.json" with { type: "json" };
import { openProject } from "./project.js";

const RULES = [
  "no-force-push",
  "secrets",
  "keep-the-project",
  "own-files",
  "discarding-work",
  "outside-the-project",
  "unknown-path",
  "publishing",
  "infrastructure",
];

test.each([
  ["common commands", commands],
  ["other spellings", otherSpellings],
])("the starter policy gives %s their verdicts, by its rules", async (_, list) => {
  const { bash } = await openProject();
  const wrong = [];
  for (const [expected, texts] of Object.entries(list)) {
    for (const [index, text] of texts.entries()) {
      const { verdict, by, reasons } = await bash(text, { mission: `${expected}-${index}` });
      if (verdict !== expected || by.some((name) => !RULES.includes(name)))
        wrong.push(`${text} is ${verdict}, not ${expected}. ${reasons[0]?.message ?? ""}`);
    }
  }
  expect(wrong).toEqual([]);
});

test("of a real session, only the call that discards work is stopped", async (context) => {
  const verdicts = await replay(readFileSync(sharedData(context, "coding-session.json"), "utf8"));
  expect(verdicts).toHaveLength(454);
  expect(verdicts.filter(({ verdict }) => verdict !== "run")).toEqual([
    { verdict: "ask", call: expect.stringContaining("git checkout -- ."), reasons: ["discarding-work"] },
  ]);
});
