// Everything that leaves the process is named here. None of it is a message, a param, a target, a result or a hash of
// one: each of those can hold, or give away, an argument.
import type { Attributes } from "@opentelemetry/api";
import { type Reason, SpragError } from "@sprag/core";
import type { StepResult, WatchedStep } from "@sprag/firewall";

/** `grouping` has few values, and goes on metrics too. `naming` has many, and goes on spans only. */
export interface Described {
  readonly grouping: Attributes;
  readonly naming: Attributes;
}

export function describeStep({ step, effectType, tool, scope, mission }: WatchedStep): Described {
  return {
    grouping: { "sprag.step": step, ...(effectType !== undefined && { "sprag.effect.type": effectType }) },
    naming: { "sprag.tool": tool, "sprag.scope": scope, "sprag.mission": mission },
  };
}

export function describeResult(result: StepResult): Described {
  const reasons = reasonsOf(result);
  const names = reasons.flatMap(({ name }) => name ?? []);
  return {
    grouping: {
      "sprag.status": result.status,
      ...("decision" in result && { "sprag.decision": result.decision }),
      ...("replayed" in result && { "sprag.replayed": result.replayed }),
    },
    naming: {
      ...("attemptId" in result && { "sprag.attempt.id": result.attemptId }),
      ...("request" in result && { "sprag.request.id": result.request.id }),
      ...(reasons.length > 0 && { "sprag.reason.codes": reasons.map(({ code }) => code) }),
      ...(names.length > 0 && { "sprag.reason.names": names }),
    },
  };
}

export function describeError(error: unknown): Described {
  const known = error instanceof SpragError ? error : undefined;
  return {
    grouping: { "error.type": known?.code ?? "_OTHER" },
    naming: known?.attemptId === undefined ? {} : { "sprag.attempt.id": known.attemptId },
  };
}

/** One set for each distinct cause of a step's result. */
export function describeReasons(result: StepResult): Attributes[] {
  const causes = reasonsOf(result).map(({ code, name }): [string, Attributes] => [
    `${code} ${name}`,
    { "sprag.reason.code": code, ...(name !== undefined && { "sprag.reason.name": name }) },
  ]);
  return [...new Map(causes).values()];
}

/** Why a call was blocked, why it waits, or why it would have been stopped outside observe mode. */
function reasonsOf(result: StepResult): readonly Reason[] {
  if (result.status === "blocked") return result.reasons;
  if (result.status === "pending") return result.request.reasons;
  return ("wouldHaveStopped" in result && result.wouldHaveStopped) || [];
}
