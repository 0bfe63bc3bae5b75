import { ANYTHING, fingerprintOf, isObject, type JsonObject, optionsProblem, SpragError } from "@sprag/core";
import type { Jwks } from "./trust.js";

/** What a receipt or a permit is about: one attempt at one effect. */
export interface Subject {
  /** The format version. */
  readonly v: 1;
  readonly ledger: string;
  readonly scope: string;
  readonly mission: string;
  readonly attemptId: string;
  /** Rises with every claim in the scope. */
  readonly fence: number;
  /** Secret params are named in `secret`, and their values are HMACs. */
  readonly effect: {
    readonly type: string;
    readonly params: JsonObject;
    readonly targets: readonly string[];
    readonly secret?: readonly string[];
  };
  readonly fingerprint: string;
  /** For an effect with secrets: the fingerprint of its other params. */
  readonly publicFingerprint?: string;
}

/** An effect to compare with: what a definition gave, or its type and parsed params. */
export interface ExpectedEffect {
  readonly type: string;
  readonly params?: object;
}

export interface SubjectOptions {
  readonly keys: Jwks;
  /** The token must be for exactly this effect. Secret params are not compared. */
  readonly effect?: ExpectedEffect;
  readonly scope?: string;
}

/** A misspelt option would be a check that silently never runs. */
export function checkOptions(options: unknown, known: readonly string[]): void {
  const problem = optionsProblem(options, Object.fromEntries(known.map((name) => [name, ANYTHING])));
  if (problem) throw new SpragError("invalid_argument", `The options argument ${problem}`);
}

export function checkSubject(subject: Subject, { effect, scope }: SubjectOptions): void {
  if (scope !== undefined && subject.scope !== scope) {
    throw new SpragError("wrong_scope", `The token is for the scope "${subject.scope}", not "${scope}".`);
  }
  if (effect === undefined) return;
  const bound = subject.publicFingerprint ?? subject.fingerprint;
  if (
    !isObject(effect?.params) ||
    fingerprintOf(effect.type, effect.params, subject.effect.secret) !== bound
  ) {
    throw new SpragError(
      "wrong_effect",
      `The token is for another effect: a ${subject.effect.type} with other params or type.`,
    );
  }
}
