import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import Database from "better-sqlite3";
import { owner } from "sprag";
import { governTool } from "sprag/claude";
import { describe, expect, test } from "vitest";
import { BIN } from "../cli/command.js";
import { gate, openShop } from "../support/shop.js";
import { all, open, scratchFolder } from "../support/stores.js";

const decisionOf = ({ hookSpecificOutput }) => hookSpecificOutput?.permissionDecision;
const told = ({ hookSpecificOutput: output }) =>
  JSON.parse(output.permissionDecisionReason ?? output.additionalContext);

describe("the hook as a callback", () => {
  async function openHook(options, timing) {
    const desk = await openShop(options);
    const hook = governTool(desk.firewall, "refund", { effect: desk.refund }, timing);
    const fire = (hook_event_name, extra) =>
      hook({
        hook_event_name,
        session_id: "s",
        tool_name: "refund",
        tool_input: { order: "A1", cents: 900 },
        tool_use_id: "toolu_1",
        ...extra,
      });
    return { ...desk, fire };
  }

  test.each([
    ["PostToolUse", { tool_response: "ok" }, "mismatch"],
    ["PostToolUseFailure", { error: "exit 1" }, "mismatch"],
    ["PostToolUseFailure", { error: "stopped", is_interrupt: true }, "unknown"],
    ["PostToolUse", { tool_response: { stdout: "", interrupted: true } }, "unknown"],
  ])("%s with %o and no change tells the model %s", async (event, extra, status) => {
    const { fire } = await openHook();
    expect(await fire("PreToolUse")).toEqual({});
    expect(told(await fire(event, extra)).status).toBe(status);
  });

  test("an idempotent call is not let out again, since its tool never had the key", async () => {
    const { fire } = await openHook({ effect: { idempotent: { forMs: 60_000 } } });
    await fire("PreToolUse");
    await fire("PostToolUseFailure", { error: "stopped", is_interrupt: true });
    const again = await fire("PreToolUse", { tool_use_id: "toolu_2" });
    expect([decisionOf(again), told(again).status]).toEqual(["deny", "unknown"]);
  });

  test("a finished call is denied when it comes again, with its result", async () => {
    const { fire, shop } = await openHook();
    await fire("PreToolUse");
    expect(await fire("PostToolUse", { tool_response: shop.apply({ order: "A1", cents: 900 }) })).toEqual({});
    const again = await fire("PreToolUse", { tool_use_id: "toolu_2" });
    expect([decisionOf(again), told(again)]).toMatchObject([
      "deny",
      { status: "verified", replayed: true, result: { id: "re_1" } },
    ]);
  });

  test("other tools are left alone, and a tool that ran with no claim is reported", async () => {
    const { fire } = await openHook();
    expect(await fire("PreToolUse", { tool_name: "Read" })).toEqual({});
    expect((await fire("PostToolUse")).hookSpecificOutput.additionalContext).toContain("has no claim");
  });

  test("it denies on any error", async () => {
    const { fire, firewall } = await openHook();
    expect(decisionOf(await fire("PreToolUse", { tool_use_id: undefined }))).toBe("deny");
    await firewall.close();
    expect((await fire("PreToolUse")).hookSpecificOutput).toMatchObject({
      permissionDecision: "deny",
      permissionDecisionReason: expect.stringContaining("closed"),
    });
  });

  test("it denies at its deadline, and a claim that lands after that is failed", async () => {
    const [claimed, slow, settled] = [gate(), gate(), gate()];
    const onEvent = (event) =>
      event.type === "claimed" ? (claimed.open() ?? slow.promise) : settled.open(event);
    const { fire } = await openHook({ onEvent }, { deadlineMs: 1500 });
    const answer = fire("PreToolUse");
    await claimed.promise;
    expect(decisionOf(await answer)).toBe("deny");
    slow.open();
    expect(await settled.promise).toMatchObject({ type: "settled", status: "failed" });
  });
});

describe("sprag hook", () => {
  const POLICY = `
default: allow
effects:
  shell.run: { params: { command: string }, opaque: true, onRepeat: run }
tools:
  Bash: { effect: shell.run, params: { command: args.command } }
pass: [Read]
rules:
  - { name: pushes, effect: shell.run, when: 'params.command.contains("push")', action: ask }
  - { name: no-env, effect: mcp.Read, when: 'params.file_path.endsWith(".env")', action: deny }
`;

  function setUp(policy = POLICY) {
    const folder = scratchFolder();
    const store = join(folder, "sprag.db");
    writeFileSync(join(folder, "sprag.yaml"), policy);
    /** With no input, standard input stays open. */
    async function start(input, ...flags) {
      const child = spawn(process.execPath, [
        "--max-old-space-size=256",
        BIN,
        "hook",
        "--policy",
        join(folder, "sprag.yaml"),
        "--store",
        store,
        ...flags,
      ]);
      if (input !== undefined) child.stdin.end(typeof input === "string" ? input : JSON.stringify(input));
      const [output, errors, [code]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, "close"),
      ]);
      return { output, errors, code };
    }
    async function hook(input, ...flags) {
      const { output, code } = await start(input, ...flags);
      expect(code).toBe(0);
      return JSON.parse(output);
    }
    return { store, hook, start };
  }
  const push = {
    hook_event_name: "PreToolUse",
    session_id: "s1",
    tool_name: "Bash",
    tool_input: { command: "git push" },
    tool_use_id: "toolu_1",
  };

  test("denies and names the request; the retry claims in one process and settles in another", async () => {
    const { store, hook } = setUp();
    const waiting = await hook(push);
    expect(decisionOf(waiting)).toBe("deny");
    const firewall = await open({ store });
    const [{ id, digest, mission }] = await owner(firewall, "ana").pending();
    expect([told(waiting).request_id, mission]).toEqual([id, "s1"]);
    await owner(firewall, "ana").approve(id, { digest });

    const retry = { ...push, tool_use_id: "toolu_2" };
    expect(decisionOf(await hook(retry))).toBe("allow");
    expect(
      await hook({ ...retry, hook_event_name: "PostToolUse", tool_response: { stdout: "pushed" } }),
    ).toEqual({});
    expect(told(await hook(retry))).toMatchObject({ replayed: true, result: { stdout: "pushed" } });
    expect(await all(firewall.receipts())).toHaveLength(1);
  });

  test("checks a passed read against deny rules, and otherwise leaves it to Claude", async () => {
    const { hook } = setUp();
    const read = (file_path) => hook({ ...push, tool_name: "Read", tool_input: { file_path } });
    expect([await read("notes.md"), decisionOf(await read(".env"))]).toEqual([{}, "deny"]);
  });

  test("with --ask host it asks in place, and the end of the turn settles what got no reply", async () => {
    const { hook } = setUp();
    expect(decisionOf(await hook(push, "--ask", "host"))).toBe("ask");
    expect(await hook({ hook_event_name: "Stop", session_id: "s1" })).toEqual({});
    expect(told(await hook({ ...push, tool_use_id: "toolu_2" }, "--ask", "host")).status).toBe("pending");
  });

  test("an event that it does not know is an error, which stops a tool and nothing else", async () => {
    const { start } = setUp();
    const ends = await Promise.all([
      start({ ...push, hook_event_name: "BeforeTool" }),
      start({ hook_event_name: "TeammateIdle", session_id: "s1" }),
    ]);
    expect(ends).toMatchObject([
      { code: 2, errors: expect.stringContaining('does not know the event "BeforeTool"') },
      { code: 1, errors: expect.stringContaining('does not know the event "TeammateIdle"') },
    ]);
  });

  test("a large input gets an answer on a small heap, and one past the limits a denial", async () => {
    const { hook } = setUp();
    const send = (tool_input) => hook({ ...push, tool_name: "Fill", tool_input });
    const objects = (count) => ({ list: Array.from({ length: count }, () => ({})) });
    const reasonFor = async (input) => (await send(input)).hookSpecificOutput.permissionDecisionReason;
    expect(await send({ ...objects(99_000), text: '\\",[{'.repeat(300_000) })).toEqual({});
    expect(await reasonFor(objects(1_300_000))).toContain("200,000 values");
    expect(await reasonFor({ text: "a".repeat(17 * 2 ** 20) })).toContain("16 MiB");
  });

  test("denies when its input or its policy is broken", async () => {
    expect(decisionOf(await setUp().hook("{"))).toBe("deny");
    expect((await setUp("rulez: []").hook(push)).hookSpecificOutput.permissionDecisionReason).toContain(
      "rulez",
    );
  });

  test("denies at its deadline when its input never ends, or the ledger is locked", async () => {
    const { store, hook } = setUp();
    await (await open({ store })).close();
    const lock = new Database(store).exec("begin immediate");
    const answers = await Promise.all([hook(undefined, "--deadline", "1"), hook(push, "--deadline", "3")]);
    lock.close();
    for (const { hookSpecificOutput } of answers) {
      expect(hookSpecificOutput).toMatchObject({
        permissionDecision: "deny",
        permissionDecisionReason: expect.stringContaining("within"),
      });
    }
  });
});
