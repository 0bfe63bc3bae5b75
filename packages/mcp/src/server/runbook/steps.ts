import { type Reason, toToolResult } from "@sprag/core";
import { type Call, evaluate, type Firewall, run } from "@sprag/firewall";
import { nextAfter, type Refusal } from "@sprag/kernel";
import { type Entry, entriesOf, missingState } from "./entries.js";
import {
  guardOf,
  makersOf,
  PRECONDITION,
  type Runbook,
  type RunbookStep,
  type Workflow,
} from "./workflows.js";

/** One agent's call about one step. A trace is a mission. */
export interface StepCall {
  readonly firewall: Firewall;
  readonly runbook: Runbook;
  readonly workflow: Workflow;
  readonly step: RunbookStep;
  readonly trace: string;
  readonly key?: string;
}

/** A tool's `structuredContent`. One with `error` is an error result. */
export type Answer = Record<string, unknown>;

function callOf({ step, trace, key }: StepCall): Call {
  return { effect: step.effect, tool: step.name, args: {}, context: { mission: trace, key } };
}

async function traceOf({ firewall, runbook, trace }: StepCall): Promise<Entry[]> {
  const entries: Entry[] = [];
  for await (const entry of entriesOf(runbook, firewall.history({ mission: trace }))) entries.push(entry);
  return entries;
}

/** A refusal under Joltrin's names. */
function blockOf({ runbook, workflow, step }: StepCall, refusal: Refusal, attempts = 0): Answer {
  const next = nextAfter(refusal, attempts, runbook.retryLimit);
  const counted = { ...(attempts > 0 && { attempts }), next };
  const state = missingState(refusal);
  if (state === undefined) {
    const { blocked_by, message } = toToolResult({ status: "blocked", ...refusal, attempts, next });
    return { blocked_by, missing_state: "", message, why: refusal.reasons[0]?.message, ...counted };
  }
  const [blocked_by, missing_state] = [guardOf(workflow, step, state), workflow.local(state)];
  const source = blocked_by === PRECONDITION ? "The step" : `The safety rule "${blocked_by}"`;
  return {
    blocked_by,
    missing_state,
    message: `The step "${step.id}" is blocked until "${missing_state}" holds.`,
    why: `${source} requires "${missing_state}", which does not hold in this trace.`,
    established_by_steps: makersOf(workflow, state).map(({ id }) => id),
    ...counted,
  };
}

function waitOf(reasons: readonly Reason[], message: string): Answer {
  return {
    blocked_by: "approval",
    missing_state: "",
    message,
    why: reasons[0]?.message,
    next: "stop_and_ask",
  };
}

/** In observe mode: the block that enforcing would have given. */
function observed(call: StepCall, reasons: readonly Reason[]): Answer {
  return blockOf(call, { decision: missingState({ reasons }) ? "REPLAN" : "REJECT", reasons });
}

/** Says whether a step would run now, and records nothing. */
export async function validateStep(call: StepCall): Promise<Answer> {
  const { decision, needsApproval, reasons } = await evaluate(call.firewall, callOf(call));
  if (decision !== "ADMITTABLE") return { safe: false, reason: blockOf(call, { decision, reasons }) };
  if (needsApproval) return { safe: false, reason: waitOf(reasons, "An owner must approve this step.") };
  const stopping = reasons.filter(({ code }) => code !== "replay");
  return stopping.length > 0 ? { safe: false, reason: observed(call, stopping) } : { safe: true };
}

/** Records a step if the firewall lets it through. A key that met a missing state gives that block again. */
export async function executeStep(call: StepCall): Promise<Answer> {
  const { step, key } = call;
  const refused = (entries: readonly Entry[], refusal: Refusal) => {
    const cause = ({ reasons: [first] }: Refusal) => `${first?.code} ${first?.name}`;
    const alike = entries.filter(
      (entry) => entry.step === step && entry.refusal && cause(entry.refusal) === cause(refusal),
    );
    return blockOf(call, refusal, alike.length);
  };

  const earlier = key === undefined ? [] : await traceOf(call);
  const index = earlier.findIndex((entry) => entry.key === key);
  const first = earlier[index];
  if (first && first.step !== step) {
    const error = `This idempotency_key was used for the step "${first.step.id}". Give each call its own.`;
    return { error, used_for_step: first.step.id, requested_step: step.id };
  }
  if (first?.refusal && missingState(first.refusal)) {
    const hint = "This is the earlier answer to this idempotency_key. Use a new key to try the step again.";
    return {
      executed: false,
      replayed: true,
      blocked: refused(earlier.slice(0, index + 1), first.refusal),
      hint,
    };
  }

  const outcome = await run(call.firewall, callOf(call), () => undefined);
  if (outcome.status === "blocked")
    return { executed: false, replayed: false, blocked: refused(await traceOf(call), outcome) };
  const { message } = toToolResult(outcome);
  if (outcome.status === "pending")
    return { executed: false, replayed: false, blocked: waitOf(outcome.request.reasons, message) };
  if (outcome.status !== "verified" && outcome.status !== "unverified") return { error: message };

  const done = (await traceOf(call)).filter(({ attemptId }) => attemptId);
  const upToThis = done.slice(0, done.findIndex(({ attemptId }) => attemptId === outcome.attemptId) + 1);
  return {
    executed: true,
    replayed: outcome.replayed,
    step: step.id,
    trace: upToThis.map((entry) => entry.step.id),
    ...(outcome.wouldHaveStopped?.length && { would_have_blocked: observed(call, outcome.wouldHaveStopped) }),
  };
}
