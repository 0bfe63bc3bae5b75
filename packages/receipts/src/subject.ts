import {
  A_FLAG,
  ANYTHING,
  fingerprintOf,
  isObject,
  type JsonObject,
  optionsProblem,
  type Requirement,
  SpragError,
} from "@sprag/core";
import { isCount, isDigest, isEffect, isText } from "./claims.js";
import { checkKeys, type Keys } from "./trust.js";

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

/** A subject whose params are bound only by its fingerprints. */
export interface BriefSubject extends Omit<Subject, "effect"> {
  readonly effect: Omit<Subject["effect"], "params">;
}

export const SUBJECT_NEEDS = {
  mission: isText,
  attemptId: isText,
  fence: isCount,
  effect: isEffect,
  fingerprint: isDigest,
};

/** An effect to compare with: what a definition gave, or its type and parsed params. */
export interface ExpectedEffect {
  readonly type: string;
  readonly params?: object;
}

export interface SubjectOptions {
  readonly keys: Keys;
  /** The token must be for exactly this effect. Secret params are not compared. */
  readonly effect?: ExpectedEffect;
  /** The token must be of this tenant. With `effect`, it is the default scope unless set. */
  readonly scope?: string;
  /** Accepts a token of any tenant. The caller must then look at the claim `scope`. */
  readonly allScopes?: boolean;
}

export const A_STRING: Requirement = ["a string", isText];
export const SUBJECT_OPTIONS = { effect: ANYTHING, scope: A_STRING, allScopes: A_FLAG };

const DEFAULT_SCOPE = "default";

/** A misspelt option would be a check that silently never runs. Every function takes `keys`. */
export function checkOptions(
  options: Omit<SubjectOptions, "effect">,
  fields: Readonly<Record<string, Requirement>> = {},
  required?: readonly string[],
): void {
  const problem = optionsProblem(options, { keys: ANYTHING, ...fields }, required);
  if (problem) throw new SpragError("invalid_argument", `The options argument ${problem}`);
  if (options.allScopes && options.scope !== undefined)
    throw new SpragError("invalid_argument", "The options argument has both scope and allScopes. Keep one.");
  checkKeys(options.keys);
}

/** `wanted` is `undefined` where any will do. */
export function checkName(
  what: "ledger" | "scope" | "mission",
  found: string,
  wanted: string | undefined,
): void {
  if (wanted === undefined || found === wanted) return;
  throw new SpragError(
    "wrong_scope",
    `The token is for the ${what} ${JSON.stringify(found)}, not ${JSON.stringify(wanted)}.`,
  );
}

export function checkSubject(
  subject: BriefSubject,
  { effect, scope, allScopes }: Omit<SubjectOptions, "keys">,
): void {
  // Two tenants may well have the same order number, and so the same effect.
  if (effect !== undefined && scope === undefined && !allScopes && subject.scope !== DEFAULT_SCOPE) {
    throw new SpragError(
      "wrong_scope",
      `The token is for the scope ${JSON.stringify(subject.scope)}. Its verifier accepts only the default scope, unless it is given scope or allScopes.`,
    );
  }
  checkName("scope", subject.scope, scope);
  if (effect === undefined || isFor(subject, effect)) return;
  throw new SpragError(
    "wrong_effect",
    `The token is for another effect: a ${subject.effect.type} with other params or type.`,
  );
}

function isFor(subject: BriefSubject, effect: ExpectedEffect): boolean {
  if (!isObject(effect?.params)) return false;
  try {
    const bound = subject.publicFingerprint ?? subject.fingerprint;
    return fingerprintOf(effect.type, effect.params, subject.effect.secret) === bound;
  } catch {
    // Params with no canonical form, such as a lone surrogate or endless nesting, are no effect's.
    return false;
  }
}
