// Answers a coding agent's hooks. The event before a tool claims, the one after it settles, and the end of a turn
// settles the claims that got no reply. Each may come to another process.
import { randomUUID } from "node:crypto";
import { NotApplied, type Outcome, SpragError, toToolResult } from "@sprag/core";
import {
  abandon,
  begin,
  type Call,
  type ClaimNames,
  type Firewall,
  finish,
  finishRead,
  type HostOptions,
  isPassed,
  openClaims,
  type Reply,
  type SourceSpec,
} from "@sprag/firewall";
import {
  type Ending,
  failure,
  type HookCall,
  type HookEvent,
  type HookHost,
  problemWithEvent,
} from "./hooks/host.js";
import { type AdapterSpec, callOf, contextOf, type Invocation } from "./spec.js";

export interface HookTiming {
  /** How long the tool may run before its attempt counts as lost. Nothing renews it. It is 10 minutes unless set. */
  readonly leaseMs?: number;
  /** When `PreToolUse` gives up and denies. Keep it below the host's timeout. It is 20 seconds unless set. */
  readonly deadlineMs?: number;
}

/** With `ask: "host"`, what only a rule or the default asks about is left to Claude's own prompt. */
export interface HookOptions extends HookTiming, HostOptions {}

export const DEFAULT_DEADLINE_MS = 20_000;

const ONLY_STARTED = JSON.stringify({
  status: "in_progress",
  message: "It has only started, in the background. Do not report success until you have seen it end.",
});

/** One event, with all that is needed to answer it. */
interface Hook<Input extends HookEvent, Output> {
  readonly firewall: Firewall;
  readonly host: HookHost<Input, Output>;
  readonly spec: AdapterSpec<never, Input>;
  readonly input: Input;
}

/** It gives nothing where the agent's own permissions should apply. It never throws, since an agent would take that for the same. */
export async function answerHook<Input extends HookEvent, Output>(
  hook: Hook<Input, Output>,
  options: HookOptions,
): Promise<Output | undefined> {
  const { host, input } = hook;
  const event = input.hook_event_name;
  const problem = problemWithEvent(host, event);
  // An unknown event that names a tool may come before that tool.
  if (problem)
    return { ...(input.tool_name !== undefined && host.deny(problem)), ...host.note(event, problem) };
  try {
    if (event === host.events.prompt) return await recordPrompt(hook);
    if (host.events.end.includes(event)) return await atEnd(hook);
    const call = host.callOf(input);
    const about = { ...hook, spec: { ...hook.spec, server: hook.spec.server ?? call.server } };
    // A call that carries out a claimed one has been judged as that one.
    const outer = call.carriesOut === undefined ? undefined : await claimWithId(about, call.carriesOut);
    if (event !== host.events.before) return await afterTool(about, call, outer);
    return outer ? undefined : await beforeTool(about, call, options);
  } catch (error) {
    return failure(host, event, error);
  }
}

/** A call's place in the conversation. A subagent has its own, since its tools may outlast the main agent's turn. */
function placeOf({ session_id, agent_id }: HookEvent): string {
  return agent_id ? `${session_id}/${agent_id}` : session_id;
}

/** The place that `contextOf` has put in a claim's call id. Another host's id has none. */
function placeIn({ callId = "" }: ClaimNames): string {
  try {
    const [, place] = JSON.parse(callId);
    return typeof place === "string" ? place : "";
  } catch {
    return "";
  }
}

function invocationOf<Input extends HookEvent>(
  input: Input,
  { name, id }: Partial<HookCall> = {},
): Invocation<Input> {
  const facts = typeof input.cwd === "string" ? { cwd: input.cwd } : undefined;
  return { name, args: input.tool_input, host: input, callId: id, place: placeOf(input), facts };
}

async function claimWithId<Input extends HookEvent>(
  { firewall, spec, input }: Hook<Input, unknown>,
  id: string,
): Promise<ClaimNames | undefined> {
  const { scope, callId } = contextOf(spec, invocationOf(input, { id }));
  return (await openClaims(firewall, { scope })).find((claim) => claim.callId === callId);
}

const modelText = (outcome: Outcome) => JSON.stringify(toToolResult(outcome));

async function beforeTool<Input extends HookEvent, Output>(
  { firewall, host, spec, input }: Hook<Input, Output>,
  { name, id = randomUUID() }: HookCall,
  { leaseMs, ask, deadlineMs = DEFAULT_DEADLINE_MS }: HookOptions,
): Promise<Output | undefined> {
  const prompt = ask && host.ask?.(input, "Sprag's policy asks before this call runs.");
  const call = callOf(firewall, spec, invocationOf(input, { name, id }));
  const begun = await beginWithin(deadlineMs, firewall, call, { leaseMs, ask: prompt ? ask : undefined });
  if (!begun)
    return host.deny(
      `Sprag did not decide within ${deadlineMs} ms, so this call did not run. Make it again later.`,
    );
  if (begun.status === "passed") return undefined;
  if (begun.status !== "claimed") return host.deny(modelText(begun));

  const { authority } = begun;
  if (authority.kind === "host") return prompt;
  // `allow` skips the agent's own prompt, which only an owner's yes to this very call may do.
  return authority.kind === "answer"
    ? host.allow?.(`An owner approved this call, as request ${authority.requestId}.`)
    : undefined;
}

/** `begin`, which gives nothing once the deadline has passed. */
function beginWithin(deadlineMs: number, firewall: Firewall, call: Call<unknown>, options: HookOptions) {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), deadlineMs);
  const overdue = new Promise<undefined>((resolve) =>
    late.signal.addEventListener("abort", () => resolve(undefined)),
  );
  const context = { ...call.context, signal: late.signal };
  const claiming = begin(firewall, { ...call, context }, options).then(async (begun) => {
    if (begun.status !== "claimed" || !late.signal.aborted) return begun;
    // The agent has been told no already, so this claim is known to be empty.
    const error = new NotApplied("The hook's deadline had passed.");
    return finish(firewall, begun.handoff, { error }, { classify: () => "not_applied" });
  });
  return Promise.race([claiming, overdue]).finally(() => clearTimeout(timer));
}

/** An event, for a hook that only records sources. */
type Recorder<Input extends HookEvent, Output> = Omit<Hook<Input, Output>, "spec"> & {
  readonly spec: SourceSpec<Input>;
};

/** Records the user's words as the source `user`, and the rest of a prompt as `agent`. */
export async function recordPrompt<Input extends HookEvent, Output>({
  firewall,
  host,
  spec,
  input,
}: Recorder<Input, Output>): Promise<Output | undefined> {
  const context = contextOf(spec, invocationOf(input));
  let warning: string | undefined;
  for (const [source, text] of Object.entries(host.promptOf(input)))
    warning = (await firewall.saw(source, text, context)).warning ?? warning;
  return warning === undefined ? undefined : host.note(input.hook_event_name, warning);
}

/** Records what a tool that only reads has given. Before the tool, it only counts as seen. */
export async function recordRead<Input extends HookEvent, Output>(
  { firewall, host, spec, input }: Recorder<Input, Output>,
  call: HookCall,
): Promise<Output | undefined> {
  const event = input.hook_event_name;
  const ending = event === host.events.before ? undefined : host.endingOf(input);
  const context = contextOf(spec, invocationOf(input, call));
  const read = {
    tool: spec.tool ?? call.name,
    server: spec.server ?? call.server,
    args: input.tool_input,
    context,
  };
  const { warning } = await finishRead(firewall, read, ending?.is === "done" ? ending.reply : {});
  return warning === undefined ? undefined : host.note(event, warning);
}

/** The claim is found by the call's id. The tool, or another hook, may have changed what its effect was built from. */
async function afterTool<Input extends HookEvent, Output>(
  hook: Hook<Input, Output>,
  call: HookCall,
  outer: ClaimNames | undefined,
): Promise<Output | undefined> {
  const { firewall, host, spec, input } = hook;
  const event = input.hook_event_name;
  if (!outer && isPassed(firewall, spec.tool ?? call.name, spec.server)) return recordRead(hook, call);
  const ending = host.endingOf(input);
  if (ending.is === "started") return host.note(event, ONLY_STARTED);

  const context = contextOf(spec, invocationOf(input, call));
  const { scope, mission } = context;
  const callId = String(outer?.callId ?? (call.id ? context.callId : await latestCallId(hook, call, scope)));
  const claim = { callId, scope, mission };
  const known = outer
    ? {}
    : { args: input.tool_input, context, effect: spec.effect, ref: spec.ref, cost: spec.cost };
  let outcome: Outcome | undefined;
  if ("reply" in ending) {
    const classify = (reply: Reply) =>
      spec.classify?.(reply) ?? (ending.is === "error" ? "ended" : undefined);
    outcome = await finish(firewall, claim, ending.reply, { ...known, classify });
  } else if (ending.is === "refused") {
    const error = new NotApplied(`${host.title} did not run it: ${ending.why}`);
    outcome = await finish(firewall, claim, { error }, known);
  } else {
    [outcome] = await abandon(firewall, (open) => open.callId === callId, { scope });
  }
  return !outcome || isAsReported(ending, outcome) ? undefined : host.note(event, modelText(outcome));
}

/** The id that `beforeTool` made up for the latest claim of this tool with these arguments. */
async function latestCallId<Input extends HookEvent>(
  { firewall, spec, input }: Hook<Input, unknown>,
  { name }: HookCall,
  scope: string,
): Promise<string> {
  const claims = await openClaims(firewall, { scope, args: input.tool_input });
  const claim = claims.findLast(
    (open) => open.tool === (spec.tool ?? name) && placeIn(open) === placeOf(input),
  );
  if (claim?.callId) return claim.callId;
  throw new SpragError(
    "not_found",
    "The session has no claim with these arguments, so its result cannot be recorded.",
  );
}

/** Whether the model has already been told all that the outcome says. */
function isAsReported(ending: Ending, outcome: Outcome): boolean {
  if (ending.is === "refused") return outcome.status === "failed";
  const isDone = outcome.status === "verified" || outcome.status === "unverified";
  return isDone && outcome.reply === "ok" && "reply" in ending && "result" in ending.reply;
}

async function atEnd<Input extends HookEvent>({
  firewall,
  host,
  spec,
  input,
}: Hook<Input, unknown>): Promise<undefined> {
  const { scope } = contextOf(spec, invocationOf(input));
  const hasEnded = (place: string) =>
    place === placeOf(input) || (host.endsSubagents(input) && place.startsWith(`${input.session_id}/`));
  await abandon(firewall, (claim) => hasEnded(placeIn(claim)), { scope });
}
