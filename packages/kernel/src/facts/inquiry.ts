import type { Basis, CallRecord, Effect, JsonObject, OnRepeat, Outlook, Reading, Reason } from "@sprag/core";
import type { CompiledPolicy } from "../policy/compile.js";
import type { RuleInput } from "../policy/types.js";
import type { Refusal } from "./refusal.js";

/** A valid call under one policy, with what was read of its target. The ledger's side of a decision is in `Facts`. */
export interface Inquiry {
  /** Something in the ledger may have been erased. */
  readonly hasErasures?: boolean;
  /** No denial holds in the mission, so the keys that would find one need not be worked out. */
  readonly hasNoDenials?: boolean;
  readonly policy: CompiledPolicy;
  readonly call: CallRecord;
  /** What the policy's functions are given. It holds the time, and the call's secrets. */
  readonly input: RuleInput;
  /** What else the call amounts to. Each has its params for the policy's functions, which hold any secrets. */
  readonly readings?: readonly (Reading & { readonly params?: JsonObject })[];
  /** The effects that the call's effect implies. */
  readonly parts?: readonly Part[];
  /** Set where this is the inquiry into one part of a call. It is also `call.effect`. */
  readonly part?: Effect;
  /** How the call would reach the firewall's own files, or act as an owner. */
  readonly trespass?: Reason;
  readonly outlook: Outlook;
  readonly onRepeat: OnRepeat;
  /** Nothing is known of what the tool does, and the effect's params are only its arguments. */
  readonly isUnmapped?: boolean;
  /** The request that this very call has made before. */
  readonly askedIn?: string;
  /** The owners, by name, where owners sign. */
  readonly signedOwners?: Readonly<Record<string, unknown>>;
  /** Twice does no harm. */
  readonly repeatable?: boolean;
  /** Takes the call's secrets out of a text. */
  readonly scrub?: (text: string) => string;
  /** The tool only reads, and its host will let it through with no attempt. */
  readonly isRead?: boolean;
  /** Its key is exact, so it is never a retry of an `unknown` attempt under another. */
  readonly exactKey?: boolean;
  /** The host can prompt its own user before the tool runs. */
  readonly ask?: "host";
  /** How long the target honours an idempotency key. */
  readonly idempotentForMs?: number;
  /** Why the target could not be read. Rules then have no state to look at. */
  readonly readError?: string;
  /** Why the expected state, or the description, could not be worked out from what was read. */
  readonly expectError?: string;
  /** What the call would draw on the allowance of its obligation. It may throw. */
  readonly uses?: () => Readonly<Record<string, number>>;
  /** The versions that the caller's evaluation rested on, where they must still be current. */
  readonly evaluatedAt?: Basis;
  readonly local?: LocalFindings;
}

/** What differs between the inquiry into a call and that into one of its parts. */
export type Part = Pick<Inquiry, "input" | "readings" | "onRepeat" | "isUnmapped" | "scrub" | "uses"> & {
  readonly part: Effect;
};

/** What an effect that changes only the ledger has found there. */
export interface LocalFindings {
  /** The versions that it rests on, besides the policy's. */
  readonly versions?: Omit<Basis, "policy">;
  /** Why the change cannot be made. */
  readonly refusal?: Refusal;
  /** Why only an owner may let it run, whatever the policy says. */
  readonly ownersOnly?: Reason;
  /** It may run unless a rule says otherwise, whatever the policy's default. */
  readonly byDefault?: "allow";
  /** Why it will not be applied. Only that is recorded, so it needs no approval, and its attempt ends `failed`. */
  readonly withheld?: string;
}

/** The versions that a decision rests on. */
export function basisOf({ policy, local }: Inquiry): Basis {
  return { policy: policy.version, ...local?.versions };
}
