import type { BlockedOutcome } from "@sprag/core";
import {
  A_NAME,
  A_POSITIVE,
  ANYTHING,
  type ApprovalRequest,
  type Authority,
  checkOptions,
  effectOfParsed,
  type JsonObject,
  jsonFormOf,
  type Outcome,
  type Requirement,
  SpragError,
  sameJson,
  typesOf,
} from "@sprag/core";
import type { Amounts } from "@sprag/effects";
import type { Attempt, Call, Reply, ToolSpec } from "./call/call.js";
import { type Context, DEFAULT_NAME, type FullContext, fullContext } from "./call/context.js";
import {
  abandonClaims,
  type CallRef,
  type ClaimNames,
  type FinishOptions,
  finishClaim,
  type Handoff,
  handoffOf,
  listOpenClaims,
} from "./call/handoff.js";
import {
  type CallOptions,
  callFor,
  checkTool,
  type InvalidCall,
  prepare,
  TRAITS,
  type ValidCall,
} from "./call/prepare.js";
import { recordInvalid } from "./call/record.js";
import { runSteps } from "./call/run.js";
import type { Engine } from "./engine/engine.js";
import { type StepResult, type WatchedStep, watched } from "./engine/watch.js";
import { engineOf, type Firewall } from "./firewall.js";

/** With `claimed`, the host runs the tool once and calls `finish`. With `passed`, it runs the read and calls `finishRead`. */
export type Begun<Params = JsonObject> =
  | {
      readonly status: "claimed";
      readonly handoff: Handoff;
      readonly attemptId: string;
      readonly params: Params;
      /** What lets it run. With `host`, the host must prompt its user first. With `answer`, an owner approved this call. */
      readonly authority: Authority;
    }
  | { readonly status: "passed" }
  | Outcome;

/** What a host offers to do for a call. */
export interface HostOptions {
  /**
   * The host can prompt its own user. A call that only a rule's or the default's `ask` holds back, with no quorum or
   * signed owners, is then claimed on the authority `host`, and makes no request.
   */
  readonly ask?: "host";
}

const AN_ASKER: Requirement = ['"host"', (value) => value === "host"];
const DEFAULT_LEASE_MS = 600_000;

/**
 * Decides a call, and claims it if it may run. The host then runs the tool, once, and calls `finish`. Nothing renews
 * the lease, so `leaseMs` must cover the tool. It is 10 minutes unless set.
 *
 * @example
 * const begun = await begin(firewall, { tool: "refund", effect: refund(args), args, context }, { leaseMs: 60_000 });
 * if (begun.status === "claimed") await finish(firewall, begun.handoff, { result: await shop.refund(args) });
 *
 * @throws SpragError `invalid_argument`, `invalid_context` or `store_unavailable`. A refusal is a value.
 */
export async function begin<Params>(
  firewall: Firewall,
  call: Call<Params>,
  options: HostOptions & { readonly leaseMs?: number } = {},
): Promise<Begun<Params>> {
  const engine = engineOf(firewall);
  checkOptions("begin", options, { leaseMs: A_POSITIVE, ask: AN_ASKER });
  checkCall(call);
  const prepared = prepare(engine, call, {
    keyless: true,
    handedOff: true,
    ask: options.ask,
    isRead: isPassed(firewall, call.tool, call.server),
  });
  return asStep(engine, "claim", prepared, async (valid): Promise<Begun<Params>> => {
    const begun = await runSteps(engine, valid, {
      goal: "claim",
      leaseMs: options.leaseMs ?? DEFAULT_LEASE_MS,
    });
    if (begun.status !== "claimed") return begun;
    return {
      status: "claimed",
      handoff: handoffOf(valid, begun),
      attemptId: begun.attempt.id,
      params: valid.params as Params,
      authority: { ...begun.attempt.claim.authority },
    };
  });
}

/**
 * Records how a claimed call's tool ended: it reads the target back, and signs the receipt. It works from the stored
 * claim, in any process. Finishing twice replays the outcome.
 *
 * @example
 * await finish(firewall, handoff, { error, spent: { daily: 900 } });
 * await finish(firewall, { callId, scope, mission }, { result }, { args });
 *
 * @throws SpragError `not_found` if there is no such claim; `invalid_argument` or `store_unavailable`.
 */
export async function finish(
  firewall: Firewall,
  claim: Handoff | CallRef,
  ending: Reply & { readonly spent?: Amounts },
  options: FinishOptions = {},
): Promise<Outcome> {
  return finishClaim(engineOf(firewall), claim, ending, options);
}

/**
 * The claims of `begin` that have had no reply, oldest first. With `args`, only those that were made with these
 * arguments. It is for a host whose replies do not say which call they answer.
 *
 * @example
 * const claim = (await openClaims(firewall, { args })).findLast((open) => open.tool === tool && open.mission === mission);
 *
 * @throws SpragError `invalid_argument` or `store_unavailable`.
 */
export async function openClaims(
  firewall: Firewall,
  options: { readonly scope?: string; readonly args?: unknown } = {},
): Promise<ClaimNames[]> {
  checkOptions("openClaims", options, { scope: A_NAME, args: ANYTHING });
  return listOpenClaims(engineOf(firewall), options.scope ?? DEFAULT_NAME, options.args);
}

/**
 * Says that no reply will come for the claims of `begin` that `isChosen` picks, as at the end of a turn. Each is read
 * back now, without waiting for its lease, and is `unknown` unless that read confirms it. It gives their outcomes.
 *
 * @example
 * await abandon(firewall, ({ mission }) => mission === "ticket-7");
 *
 * @throws SpragError `invalid_argument` or `store_unavailable`.
 */
export async function abandon(
  firewall: Firewall,
  isChosen: (claim: ClaimNames) => boolean,
  options: { readonly scope?: string } = {},
): Promise<Outcome[]> {
  if (typeof isChosen !== "function")
    throw new SpragError("invalid_argument", "abandon needs a function that picks the host's own claims.");
  checkOptions("abandon", options, { scope: A_NAME });
  return abandonClaims(engineOf(firewall), options.scope ?? DEFAULT_NAME, isChosen);
}

/**
 * `begin`, the tool and `finish` in one, for a host that runs the tool itself. The lease is renewed for as long as the
 * tool takes. A tool in the policy's `pass` is governed in full here.
 *
 * @example
 * const outcome = await run(firewall, { tool: "refund", effect: refund(args), args, context }, (attempt) => shop.refund(attempt.params));
 *
 * @throws SpragError on misuse, or when the store cannot be reached. After the claim it has `attemptId` and `mayHaveApplied`.
 */
export async function run<Params, Result>(
  firewall: Firewall,
  call: Call<Params>,
  tool: (attempt: Attempt<Params>) => Result,
  options: HostOptions = {},
): Promise<Outcome<Awaited<Result>>> {
  checkOptions("run", options, { ask: AN_ASKER });
  return runWith(firewall, call, tool, options);
}

/** `run`, with what only Sprag's own hosts know of a call. A local effect has no tool. */
export async function runWith<Params, Result>(
  firewall: Firewall,
  call: Call<Params>,
  tool: ((attempt: Attempt<Params>) => Result) | undefined,
  options: CallOptions,
): Promise<Outcome<Awaited<Result>>> {
  const engine = engineOf(firewall);
  if (tool !== undefined) checkTool(tool);
  const prepared = prepare(engine, call, options);
  if (!prepared.problems && (prepared.local === undefined) === (tool === undefined)) {
    const fix = prepared.local
      ? "changes only the ledger, so commit takes no function"
      : "needs the function that carries it out";
    throw new SpragError("invalid_argument", `The effect ${prepared.record.effect.type} ${fix}.`);
  }
  const plan = { goal: "commit", tool: tool as ((attempt: Attempt) => unknown) | undefined } as const;
  return asStep(engine, "commit", prepared, (valid) => runSteps(engine, valid, plan)) as Promise<
    Outcome<Awaited<Result>>
  >;
}

/** Whether the policy lists a tool under `pass`, so that `begin` claims nothing for it and `finish` is not needed. */
export function isPassed(firewall: Firewall, tool: string, server?: string): boolean {
  return engineOf(firewall).policy.pass.has(tool, server);
}

/** The call that a tool's arguments make, as `governed` builds it. Bad arguments make one that is blocked. */
export function buildCall<Args, Params>(
  firewall: Firewall,
  spec: ToolSpec<Args, Params>,
  args: Args,
  context?: Context,
): Call<Params> {
  return callFor(engineOf(firewall), spec, args, fullContext(context)) as Call<Params>;
}

/** The same for what a tool's schema has parsed. The JSON form of that goes on record, with what it takes to restore it. */
export function buildParsedCall<Args, Params>(
  firewall: Firewall,
  spec: ToolSpec<Args, Params>,
  parsed: Args,
  context?: Context,
): Call<Params> {
  const effect = (_: unknown, full: FullContext) => effectOfParsed(parsed, (args) => spec.effect(args, full));
  const call = buildCall(firewall, { ...spec, effect }, jsonFormOf(parsed), context);
  const argTypes = call.effect?.problems ? undefined : typesOf(parsed);
  return argTypes ? { ...call, argTypes } : call;
}

/**
 * The pending or approved request that was made for exactly this call, if there is one. It makes none. A "no" is
 * about the effect, so for that `answer` it is also the request that another wording has taken over.
 */
export async function requestFor(
  firewall: Firewall,
  given: Call<unknown>,
  answer?: { readonly approved: boolean },
): Promise<ApprovalRequest | undefined> {
  const engine = engineOf(firewall);
  const call = prepare(engine, given);
  if (call.problems) return undefined;
  const { scope, actor, tool, server, args } = call.record;
  const open = await engine.read(scope, async (tx) =>
    (await engine.owners.recordsIn(tx)).requestsFor(call.record),
  );
  const same = open.filter(
    (request) =>
      request.tool === tool &&
      request.server === server &&
      request.actor === actor &&
      sameJson(request.args, args),
  );
  return (
    same.find(({ status }) => status === "pending") ??
    same[0] ??
    (answer?.approved === false ? open[0] : undefined)
  );
}

/** Runs one step of a call under the firewall's watcher. An invalid call has no steps: it is blocked, and that is recorded. */
export function asStep<Result extends StepResult>(
  engine: Engine,
  step: WatchedStep["step"],
  call: ValidCall | InvalidCall,
  work: (call: ValidCall) => Promise<Result>,
): Promise<Result | BlockedOutcome> {
  const { scope, mission } = call.context;
  const about = call.problems
    ? { tool: call.tool }
    : { tool: call.record.tool, effectType: call.record.effect.type };
  return watched<Result | BlockedOutcome>(engine.watcher, { step, scope, mission, ...about }, () =>
    call.problems ? engine.write(scope, (tx) => recordInvalid(engine, tx, call)) : work(call),
  );
}

/** @throws SpragError `invalid_argument` for a key that no call has. The values are `prepare`'s to judge. */
export function checkCall(call: unknown): void {
  checkOptions("The call", call, {
    effect: ANYTHING,
    tool: ANYTHING,
    server: ANYTHING,
    args: ANYTHING,
    argTypes: ANYTHING,
    context: ANYTHING,
    ...TRAITS,
  });
}
