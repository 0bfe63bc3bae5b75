import {
  A_FUNCTION,
  A_NAME,
  A_POSITIVE,
  ANYTHING,
  type AttemptRecord,
  type Claim,
  checkOptions,
  type Outcome,
  SpragError,
  sameJson,
} from "@sprag/core";
import type { Amounts } from "@sprag/effects";
import { attempts, operations } from "@sprag/ledger";
import type { Engine } from "../engine/engine.js";
import { watched } from "../engine/watch.js";
import { checkAmounts } from "../holds/amounts.js";
import type { Reply, ToolSpec } from "./call.js";
import type { Claimed } from "./claim.js";
import { argsAsJson, couldBe } from "./claimed-args.js";
import { A_KEY, type Context, DEFAULT_NAME, fullContext } from "./context.js";
import { argsOfCall, callFor, prepare, type ValidCall } from "./prepare.js";
import { recover, storedSubject } from "./recover.js";
import { type AttemptWithReceipt, type Ended, outcomeOf, settle, withReceipt } from "./settle.js";
import type { Subject } from "./subject.js";

/** Names a durable claim. It is plain JSON, so another process can finish it. */
export interface Handoff {
  readonly scope: string;
  readonly attemptId: string;
  readonly fence: number;
}

/** Names a claim by its call's `context.callId`, where nothing can carry the handoff. */
export interface CallRef extends Pick<Context, "scope" | "mission"> {
  readonly callId: string;
}

/** What a host knows of a call when its tool has ended. Each part is optional. */
export interface FinishOptions
  extends Partial<Pick<ToolSpec<never, unknown>, "classify" | "ref" | "cost" | "effect">> {
  /** The arguments that the tool really ran with. Where they differ from the claim's, the settlement says so. */
  readonly args?: unknown;
  readonly context?: Context;
}

/** Lets a handoff that never left its process keep what the ledger does not: the call's secrets, `classify`, `ref` and `cost`. */
const IN_PROCESS = Symbol("sprag.claim");
type LocalHandoff = Handoff & {
  readonly [IN_PROCESS]?: { readonly call: ValidCall } & Pick<Ended, "before">;
};

export function handoffOf(call: ValidCall, { attempt, before }: Claimed): Handoff {
  const handoff = { scope: call.record.scope, attemptId: attempt.id, fence: attempt.fence };
  return Object.defineProperty(handoff, IN_PROCESS, { value: { call, before } });
}

/** Settles a claim that was handed off, from what the ledger has of it. */
export async function finishClaim(
  engine: Engine,
  claim: Handoff | CallRef,
  ending: Reply & { readonly spent?: Amounts },
  options: FinishOptions,
): Promise<Outcome> {
  checkOptions("finish's reply", ending, { result: ANYTHING, error: ANYTHING, spent: ANYTHING });
  checkOptions("finish", options, {
    classify: A_FUNCTION,
    ref: A_FUNCTION,
    cost: A_FUNCTION,
    effect: A_FUNCTION,
    args: ANYTHING,
    context: ANYTHING,
  });
  const { spent, ...given } = ending;
  if (!("result" in given || "error" in given)) {
    throw new SpragError(
      "invalid_argument",
      "finish's reply needs result or error. Give { result: undefined } for a tool that returned nothing, and call abandon for one that never replied.",
    );
  }
  // A host that passes both fields along means an error only where there is one.
  const reply =
    "error" in given && ((given.error ?? undefined) !== undefined || !("result" in given))
      ? { error: given.error }
      : { result: given.result };
  const amounts = spent === undefined ? undefined : checkAmounts("spent", spent);
  const { fence, ...stands } = await findClaim(engine, claim, options);
  const { attempt } = stands;
  const { scope, mission, tool, effect } = attempt.claim;

  return watched(engine.watcher, { step: "settle", scope, mission, tool, effectType: effect.type }, () => {
    if (attempt.status !== "running" && attempt.fence === fence && attempt.settlement?.reply !== undefined)
      return outcomeOf(engine, { replayed: true, ...stands });
    const { call, before } = (claim as LocalHandoff)[IN_PROCESS] ?? {};
    const subject = call ?? storedSubject(engine, attempt) ?? subjectWithSecrets(engine, attempt, options);
    const traits = {
      classify: options.classify ?? call?.traits.classify,
      ref: options.ref ?? call?.traits.ref,
      cost: options.cost ?? call?.traits.cost,
    };
    const inputDiffered = ("args" in options && differ(options, attempt, subject)) || undefined;
    // As with any worker, a report on an attempt that has been recovered or sent again is noted, and changes nothing.
    const own: AttemptRecord = { ...attempt, status: "running", fence, worker: engine.runtime.id("wrk") };
    return settle(
      engine,
      { attempt: own, subject, before },
      { reply, traits, spent: amounts, inputDiffered, ranWith: inputDiffered && options.args },
    );
  });
}

/** What a host can tell its own claims by. */
export type ClaimNames = Pick<Claim, "attemptId" | "mission" | "tool" | "callId">;

const namesOf = ({ claim: { attemptId, mission, tool, callId } }: AttemptRecord): ClaimNames => ({
  attemptId,
  mission,
  tool,
  callId,
});

/** The attempts that were handed off and have had no reply, oldest first. */
async function awaitingReply(engine: Engine, scope: string): Promise<AttemptRecord[]> {
  const open = await engine.read(scope, attempts.open);
  return open.filter(({ claim, settlement }) => claim.handedOff && settlement?.reply === undefined);
}

/** Given `args`, it leaves out the claims that were made with other arguments. */
export async function listOpenClaims(engine: Engine, scope: string, args: unknown): Promise<ClaimNames[]> {
  const given = argsAsJson(args);
  const matches = ({ claim }: AttemptRecord) =>
    claim.effect.secret ? couldBe(given, claim.args) : given !== undefined && sameJson(given, claim.args);
  const open = await awaitingReply(engine, scope);
  return (args === undefined ? open : open.filter(matches)).map(namesOf);
}

/** Settles, by reading back, the chosen claims that were handed off and have had no reply. */
export async function abandonClaims(
  engine: Engine,
  scope: string,
  isChosen: (claim: ClaimNames) => boolean,
): Promise<Outcome[]> {
  const chosen = (await awaitingReply(engine, scope)).filter((attempt) => isChosen(namesOf(attempt)));
  return Promise.all(
    chosen.map(async (attempt) => {
      await recover(engine, attempt, { isAbandoned: true });
      const stands = await engine.read(scope, async (tx) =>
        withReceipt(tx, (await attempts.get(tx, attempt.id)) ?? attempt),
      );
      return outcomeOf(engine, { replayed: false, ...stands });
    }),
  );
}

async function findClaim(
  engine: Engine,
  claim: Handoff | CallRef,
  options: FinishOptions,
): Promise<AttemptWithReceipt & Pick<Handoff, "fence">> {
  const byCallId = "callId" in Object(claim);
  if (byCallId)
    checkOptions("finish's call", claim, { callId: A_KEY, scope: A_NAME, mission: A_NAME }, ["callId"]);
  else
    checkOptions("finish's handoff", claim, { scope: A_NAME, attemptId: A_NAME, fence: A_POSITIVE }, [
      "scope",
      "attemptId",
      "fence",
    ]);
  const {
    scope = DEFAULT_NAME,
    mission = DEFAULT_NAME,
    callId,
    attemptId,
    fence,
  } = claim as Partial<Handoff & CallRef>;
  const names = callId === undefined ? [] : namesFor(engine, callId, options);
  const found = await engine.read(scope, async (tx) => {
    const named = await Promise.all(names.map((name) => operations.get(tx, mission, name)));
    const id = attemptId ?? named.find((operation) => operation !== undefined)?.attemptId;
    const attempt = id === undefined ? undefined : await attempts.get(tx, id);
    return (
      attempt && {
        ...(await withReceipt(tx, attempt)),
        fence: fence ?? attempt.fence,
      }
    );
  });
  if (found) return found;
  const named = byCallId
    ? `The mission "${mission}" has no claim for that callId`
    : `The scope "${scope}" has no claim ${attemptId}`;
  throw new SpragError(
    "not_found",
    `${named}, so its result cannot be recorded. Finish only what begin has claimed.`,
  );
}

/** The call that the host's arguments make now, if it has said how. */
function callAgain(
  engine: Engine,
  tool: string,
  { effect, args, context }: FinishOptions,
): ValidCall | undefined {
  const call = effect && prepare(engine, callFor(engine, { tool, effect }, args, fullContext(context)));
  return call?.problems ? undefined : call;
}

/** The ledger has no secrets. They are taken from the host's arguments, if those still give the claimed effect. */
function subjectWithSecrets(
  engine: Engine,
  { claim }: AttemptRecord,
  options: FinishOptions,
): Subject | undefined {
  const call = claim.effect.secret && callAgain(engine, claim.tool, options);
  return call?.record.effect.fingerprint === claim.effect.fingerprint ? call : undefined;
}

/** The names to look a claim up by, the more exact one first. */
function namesFor(engine: Engine, callId: string, options: FinishOptions): string[] {
  const latest = operations.byCallId(callId);
  if (!("args" in options)) return [latest];
  const sealed = engine.registry.hasSecrets ? callAgain(engine, "tool", options) : undefined;
  const args = sealed ? sealed.record.args : argsAsJson(options.args);
  return args === undefined ? [latest] : [operations.byCallIdAndArgs(callId, args), latest];
}

/** Whether a tool's arguments are known not to be those of its claim. Any that are not JSON are not. */
function differ(
  { args, effect }: FinishOptions,
  { claim }: AttemptRecord,
  subject: Subject | undefined,
): boolean {
  const given = argsAsJson(args);
  if (claim.effect.secret && !subject && !effect) return !couldBe(given, claim.args);
  return (
    given === undefined ||
    !sameJson(subject?.scrubber.json(argsOfCall(subject.blueprint, given)) ?? given, claim.args)
  );
}
