// The hosts that need no framework, as subjects of hostConformance.
import { dirname, join } from "node:path";
import { ledgerOf } from "@sprag/firewall";
import { outbox as deliveries } from "@sprag/ledger";
import { authorize, commit, evaluate, governed } from "sprag";
import { governTool } from "sprag/claude";
import { begin, finish, finishRead, run } from "sprag/host";
import { jsonDocument, openRuns } from "sprag/runs";
import { hostConformance } from "sprag/testing";
import { describe, expect, test } from "vitest";

export const TOOLS = ["pay", "read", "shell"];

export function conforms(hosts) {
  describe.each(Object.entries(hosts))("%s", (_, subject) => {
    for (const { name, run } of hostConformance(subject)) test(name, run);
  });
}

/** A subject that keeps nothing between calls. */
export const stateless = (call, traits = {}) => ({
  ...traits,
  open: (setup) => ({ call: (made) => call(setup, made) }),
});

export const replyOf = (running) =>
  running.then(
    (result) => ({ result }),
    (error) => ({ error }),
  );

const governedTool = ({ firewall, loaded, tool }, name) =>
  governed(firewall, loaded.tool(name), (args) => tool(name, args));

export const wrapper = stateless((setup, { name, args }) => governedTool(setup, name)(args), {
  governsReads: true,
});

export const threeSteps = stateless(
  async ({ firewall, loaded, tool }, { name, args }) => {
    const authorization = await authorize(firewall, await evaluate(firewall, loaded.callFor(name, args)));
    if (authorization.status !== "authorized") return authorization;
    return commit(firewall, authorization, () => tool(name, args));
  },
  { governsReads: true },
);

export const inOne = stateless(
  ({ firewall, loaded, tool }, { id, name, args }) =>
    run(firewall, loaded.callFor(name, args, { callId: id }), () => tool(name, args)),
  { governsReads: true },
);

/** The least that a host on `begin` and `finish` does. `claimOf` says how it names the claim. */
export async function beginAndFinish(setup, { id, name, args }, claimOf = (handoff, _id) => handoff) {
  const { firewall, loaded, tool } = setup;
  const call = loaded.callFor(name, args, { callId: id });
  const begun = await begin(firewall, call);
  if (begun.status === "passed") await finishRead(firewall, call, await replyOf(tool(name, args)));
  if (begun.status !== "claimed") return begun;
  const reply = await replyOf(tool(name, args));
  return finish(firewall, claimOf(begun.handoff, id), reply, { classify: call.classify, args });
}

export const minimal = (claimOf?) => stateless((setup, call) => beginAndFinish(setup, call, claimOf));

/** Plays Claude's part around a hook. Where the tool's reply is lost, no later hook is called. */
export const claudeWith = (hook) =>
  stateless(
    async (setup, { id, name, args }) => {
      const input = { session_id: "s1", tool_use_id: id, tool_name: name, tool_input: args };
      const send = async (hook_event_name, more?) =>
        (await hook(setup, { ...input, hook_event_name, ...more })).hookSpecificOutput ?? {};
      const { permissionDecision, permissionDecisionReason } = await send("PreToolUse");
      if (permissionDecision === "deny") return JSON.parse(permissionDecisionReason);
      const { result } = await replyOf(setup.tool(name, args));
      if (!result) return { status: "unknown" };
      const { additionalContext } = await (result.isError
        ? send("PostToolUseFailure", { error: result.content[0].text })
        : send("PostToolUse", { tool_response: result }));
      return additionalContext ? JSON.parse(additionalContext) : { status: "passed" };
    },
    { waitsForLease: true },
  );

/**
 * Plays Codex's part, which has Claude's shapes and one event after a tool. The real one sends no event for an MCP tool's
 * error result, and test/agents shows what comes of that.
 */
export const codexWith = (hook) =>
  claudeWith(async (setup, { error, ...input }) => {
    const failed = {
      hook_event_name: "PostToolUse",
      tool_response: { content: [{ text: error }], isError: true },
    };
    const answer = await hook(setup, { ...input, turn_id: "t1", ...(error && failed) });
    expect(["deny", undefined]).toContain(answer.hookSpecificOutput?.permissionDecision);
    return answer;
  });

/** Plays Gemini CLI's part, which gives a call no id. */
export const geminiWith = (hook) =>
  stateless(
    async (setup, { name, args }) => {
      const input = { session_id: "s1", tool_name: name, tool_input: args };
      const { decision, reason } = await hook(setup, { ...input, hook_event_name: "BeforeTool" });
      if (decision) return decision === "deny" && JSON.parse(reason);
      const { result } = await replyOf(setup.tool(name, args));
      if (!result) return { status: "unknown" };
      const error = { message: result.content[0].text };
      const tool_response = { llmContent: result.content, ...(result.isError && { error }) };
      const { hookSpecificOutput } = await hook(setup, {
        ...input,
        hook_event_name: "AfterTool",
        tool_response,
      });
      return hookSpecificOutput ? JSON.parse(hookSpecificOutput.additionalContext) : { status: "passed" };
    },
    { waitsForLease: true },
  );

export const claude = claudeWith(({ firewall, loaded }, input) =>
  governTool(firewall, input.tool_name, loaded.tool(input.tool_name))(input),
);

/** Each call is deferred by a run of its own. It is made again by `resume`, as if the process had died too soon to note it. */
export const outbox = {
  governsReads: true,
  async open(setup) {
    const runs = await openRuns(setup.firewall, {
      root: join(dirname(setup.store), "runs"),
      resources: { memory: jsonDocument() },
      tools: TOOLS.map((name) => governedTool(setup, name)),
    });
    const made = new Map();
    return {
      async call({ id, name, args }) {
        const earlier = made.get(id);
        if (earlier) {
          const ledger = ledgerOf(setup.firewall);
          await ledger.write("default", (tx) => deliveries.save(tx, earlier, earlier.deliveries[0], true));
          await runs.resume();
        }
        const run = await (earlier
          ? runs.get(earlier.id)
          : runs.execute((candidate) => candidate.defer(name, args), { mission: "m1" }));
        made.set(id, run);
        const [{ status, attemptId }] = run.deliveries;
        return {
          status,
          replayed: attemptId !== undefined && attemptId === earlier?.deliveries[0].attemptId,
        };
      },
    };
  },
};
