import { compilePolicy, policyProblems } from "@sprag/kernel";
import { checkPolicy } from "@sprag/policy";
import { loadPolicy } from "sprag/policy";
import { expect, test } from "vitest";
import { policyFile } from "../policy/files.js";

test("pass compiles to a table, which a later change of the list does not reach", () => {
  const pass = ["look"];
  const compiled = compilePolicy({ pass }, []);
  pass.push("write");
  expect([compiled.pass.has("look"), compiled.pass.has("write")]).toEqual([true, false]);
  expect(compilePolicy({}, []).pass.has("look")).toBe(false);
});

test.each([["look"], [["github/"]], [["a b"]], [["a, b"]], [[1]]])("pass: %j is refused", (pass) => {
  expect(policyProblems({ pass }, [])).toMatchObject([
    { message: expect.stringMatching(/list|must be a tool/) },
  ]);
});

test("a file's policy passes its own tools and its presets', but not one that the file maps", async () => {
  const content = `presets: [{ filesystem: { base: . } }]
pass: [look]
tools: { read_text_file: { effect: mcp.read } }`;
  const { policy } = await loadPolicy(policyFile(content), { callTool: () => null });
  expect(policy.pass).toEqual(expect.arrayContaining(["look", "list_directory"]));
  expect(policy.pass).not.toContain("read_text_file");
});

test.each([
  ['rules: [{ name: a, effect: "x, y", action: deny }]', /write a list/],
  ["rules: [{ name: a, effect: mcp.a, action: deny, when: 1 }]", /must be text/],
  ["steps: [{ effect: mcp.a, requires: ready }]", /must be a list/],
  ["rules: [{ name: a, effect: mcp.a, action: allow, quorum: 2 }]", /needs the action "ask"/],
  [`rules: [{ name: ${"a".repeat(201)}, effect: mcp.a, action: deny }]`, /1 to 200 characters/],
])("a file's one mistake is reported once, whichever check finds it: %#", async (content, message) => {
  const { errors } = await checkPolicy(policyFile(content));
  expect(errors).toMatchObject([{ message: expect.stringMatching(message) }]);
});
