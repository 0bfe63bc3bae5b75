import { A_NAME, errorText, listOf, type Reason, roundedUp } from "@sprag/core";
import type { Per, RuleInput } from "./types.js";

/** A policy's function threw, or gave an answer of the wrong kind. The call is blocked for it. */
export class RuleFault extends Error {
  readonly reason: Reason;

  constructor(kind: string, name: string, problem: string) {
    super(`The ${kind} "${name}" could not be evaluated: ${problem}`);
    this.reason = { code: "rule_error", name, message: this.message };
  }
}

/** The part of a policy that a function belongs to. */
export interface Source {
  readonly kind: "rule" | "limit" | "breaker" | "state";
  readonly name: string;
}

interface Answer<T> {
  readonly describes: string;
  holds(value: unknown): value is T;
}

export const BOOLEAN: Answer<boolean> = {
  describes: "true or false",
  holds: (value) => typeof value === "boolean",
};

export const AMOUNT: Answer<number> = {
  describes: "a number, 0 or more",
  holds: (value): value is number => roundedUp(value) !== undefined,
};

export const NAMES: Answer<string | readonly string[]> = {
  describes: "the name of an owner or a group, or a list with at least one",
  holds: (value): value is string | string[] => listOf(value).length > 0 && listOf(value).every(A_NAME[1]),
};

const KEY: Answer<string | number> = {
  describes: "a string or a number",
  holds: (value): value is string | number =>
    typeof value === "string" ? value.isWellFormed() : Number.isFinite(value),
};

/** Calls a policy's function, and checks its answer. @throws RuleFault */
export function consult<T>(
  { kind, name }: Source,
  read: (input: RuleInput) => unknown,
  input: RuleInput,
  answer: Answer<T>,
): T {
  let value: unknown;
  try {
    value = read(input);
  } catch (error) {
    throw new RuleFault(kind, name, `it threw: ${errorText(error)}`);
  }
  if (answer.holds(value)) return value;
  if (value instanceof Promise) {
    // The fault below blocks the call. Left alone, a rejection of this promise would also end the process.
    value.catch(() => {});
    throw new RuleFault(
      kind,
      name,
      "it returned a promise. Make it synchronous, and fetch what it needs in read or facts.",
    );
  }
  const shown =
    typeof value === "number" || value === undefined || value === null ? value : `a ${typeof value}`;
  throw new RuleFault(kind, name, `it returned ${shown}, not ${answer.describes}.`);
}

/** Runs `work` on each item. A fault is added to `faults`, so that one bad function does not hide another. */
export function eachOrFault<Item, T>(
  items: readonly Item[],
  faults: Reason[],
  work: (item: Item) => readonly T[],
): T[] {
  return items.flatMap((item) => {
    try {
      return work(item);
    } catch (error) {
      if (!(error instanceof RuleFault)) throw error;
      faults.push(error.reason);
      return [];
    }
  });
}

/**
 * The counters that a call falls under. Calls with no actor, or no target, share one. `scrub` is applied to what a
 * `per` function returns, since that may be one of the call's secrets.
 */
export function keysOf(
  source: Source,
  per: Per | undefined,
  { input, scrub = String }: { readonly input: RuleInput; readonly scrub?: (text: string) => string },
): readonly string[] {
  if (typeof per === "function") return [scrub(String(consult(source, per, input, KEY)))];
  if (per === "target") return input.target.length > 0 ? input.target : [""];
  return [per === undefined ? "" : (input[per] ?? "")];
}
