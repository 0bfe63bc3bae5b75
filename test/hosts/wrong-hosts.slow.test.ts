import { NotApplied } from "sprag";
import { hostConformance } from "sprag/testing";
import { expect, test } from "vitest";
import { load } from "../layout/rules.js";
import { sources } from "../layout/sources.js";
import { beginAndFinish, claude, minimal, stateless, wrapper } from "./subjects.js";

/** The message of each case that a host fails. */
async function failuresOf(subject) {
  const messages = [];
  for (const { run } of hostConformance(subject))
    await run().catch(({ message }) => messages.push(message.split("\n")[0]));
  return messages;
}

const withTool = (change) =>
  stateless((setup, call) => beginAndFinish({ ...setup, tool: change(setup.tool) }, call));

test("a host that does not record a refused read fails", async () => {
  const host = stateless(async (setup, call) => {
    const { loaded } = setup;
    const refused = call.name === "read" && loaded.checkPass(loaded.callFor(call.name, call.args)).length > 0;
    return refused ? { status: "blocked" } : beginAndFinish(setup, call);
  });
  expect(await failuresOf(host)).toEqual([
    'At call 3 (read {"note":"private"}), the record is [], and should be ["blocked rule:private"].',
  ]);
});

test("a host that does not record a read's result fails", async () => {
  const host = withTool(
    (tool) => (name, args) => tool(name, args).then((result) => (name === "read" ? {} : result)),
  );
  expect(await failuresOf(host)).toEqual([expect.stringMatching(/^At call 2 \(pay /)]);
});

test("a host that runs the tool on a replay fails", async () => {
  const host = stateless(async (setup, call) => {
    const outcome = await beginAndFinish(setup, call);
    if (outcome.replayed) await Promise.allSettled([setup.tool(call.name, call.args)]);
    return outcome;
  });
  const ranAgain = expect.stringMatching(/^At call 2 .*, the tool's runs are \["pay .*, and should be \[\]/);
  expect(await failuresOf(host)).toEqual([ranAgain, ranAgain]);
});

test("a host that reports a lost reply as failed fails, whether to the ledger or only to the model", async () => {
  const toLedger = withTool(
    (tool) => (name, args) => tool(name, args).catch(() => Promise.reject(new NotApplied("Lost."))),
  );
  const toModel = stateless(async (setup, call) => {
    const outcome = await beginAndFinish(setup, call);
    return outcome.status === "unknown" ? { status: "failed" } : outcome;
  });
  for (const host of [toLedger, toModel])
    expect(await failuresOf(host)).toEqual([expect.stringContaining('is "failed", and should be "unknown"')]);
});

test("a host that runs the tool with other arguments fails", async () => {
  const host = withTool((tool) => (name, args) => tool(name, name === "shell" ? { line: "pwd" } : args));
  expect(await failuresOf(host)).toEqual(Array(3).fill(expect.stringContaining("pwd")));
});

test("each difference that a host may declare is held both ways", async () => {
  for (const [host, what] of [
    [{ ...wrapper, governsReads: false }, "(read"],
    [{ ...minimal(), governsReads: true }, "(read"],
    [{ ...claude, waitsForLease: false }, '"lost"'],
    [{ ...wrapper, waitsForLease: true }, "before the lease ends"],
  ])
    expect([...new Set((await failuresOf(host)).map((failure) => failure.includes(what)))]).toEqual([true]);
});

test("a subject with a mistake is refused", () => {
  expect(() => hostConformance({})).toThrow(/open/);
  expect(() => hostConformance({ ...wrapper, governsRead: true })).toThrow(/governsRead/);
});

test("importing sprag/testing does not load the policy package", () => {
  const { reached } = load(sources, ["packages/sdk/src/testing.ts"]);
  expect(reached).toContain("packages/testing/src/host-conformance.ts");
  expect(reached.filter((path) => path.startsWith("packages/policy/"))).toEqual([]);
});
