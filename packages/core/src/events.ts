import type { Json, JsonObject } from "./json.js";
import type { Reason } from "./reason.js";
import type {
  ApprovalRequest,
  CallRecord,
  Claim,
  Classification,
  Denial,
  ErasureRecord,
  Grant,
  Outlook,
  Settlement,
} from "./records.js";

/** What an owner has looked into: an attempt, a request that ran out, or an open breaker. */
export type Reviewed =
  { readonly attemptId: string } | { readonly requestId: string } | { readonly breakerId: string };

/** What an owner did. */
type OwnerEvent = {
  /** The owner's signature, as a compact JWS, where the ledger has signed owners. */
  readonly signed?: string;
} & (
  | {
      readonly type: "approved";
      readonly requestId: string;
      readonly digest: string;
      readonly owner: string;
      /** How many more owners must approve. */
      readonly missing: number;
    }
  | { readonly type: "denied"; readonly denial: Denial }
  | {
      readonly type: "declined";
      readonly requestId: string;
      readonly digest: string;
      readonly reason: string;
      readonly owner: string;
    }
  /** It follows the denial of the request, and the asking and approving of `amendedRequestId`. */
  | {
      readonly type: "amended";
      readonly requestId: string;
      readonly digest: string;
      /** The params that the owner changed, as the amended effect has them. */
      readonly params: JsonObject;
      readonly amendedRequestId: string;
      readonly owner: string;
    }
  | { readonly type: "lifted"; readonly denialId: string; readonly owner: string }
  | { readonly type: "granted"; readonly grant: Grant }
  | { readonly type: "revoked"; readonly grantId: string; readonly owner: string }
  /** Only a signed `resolve` has an event of its own, before its settlement. */
  | {
      readonly type: "resolved";
      readonly attemptId: string;
      readonly applied: boolean;
      readonly owner: string;
    }
  | ({ readonly type: "reviewed"; readonly note: string; readonly owner: string } & Reviewed)
  | {
      readonly type: "capacity_set";
      readonly resources: JsonObject;
      readonly resetSpent: boolean;
      readonly owner: string;
    }
  /** The mission's blocks by rules so far no longer make opaque calls wait. */
  | { readonly type: "acknowledged"; readonly owner: string }
  | ({ readonly type: "erased" } & ErasureRecord)
  | { readonly type: "mission_closed"; readonly owner: string }
  | { readonly type: "policy_version_set"; readonly version: number; readonly owner: string }
);

/** What an event says, by its type. */
export type EventBody =
  | ({
      readonly type: "blocked";
      readonly decision: "REPLAN" | "REJECT";
      readonly reasons: readonly Reason[];
      readonly tool: string;
      /** An invalid call has no `effect` or `args`: they may be unfit to store. */
    } & Partial<CallRecord> &
      Outlook)
  /** In observe mode: a read in the policy's `pass` went through, although a rule would have refused it. */
  | ({ readonly type: "passed"; readonly wouldHaveStopped: readonly Reason[] } & CallRecord)
  | { readonly type: "requested"; readonly request: ApprovalRequest }
  | { readonly type: "withdrawn" | "expired" | "lapsed"; readonly requestId: string }
  /** `to` may now approve the request too. */
  | { readonly type: "escalated"; readonly requestId: string; readonly to: readonly string[] }
  | OwnerEvent
  | ({ readonly type: "claimed" } & Claim)
  | { readonly type: "resent"; readonly attemptId: string }
  | ({ readonly type: "settled" } & Settlement)
  | {
      /** A worker reported after it had lost its attempt. The report changed nothing. */
      readonly type: "superseded";
      readonly attemptId: string;
      readonly reply?: Classification;
      readonly result?: Json;
      readonly error?: string;
    }
  | { readonly type: "noted"; readonly text: string; readonly actor?: string };

/** One entry of a scope's history. Only an erasure changes it. */
export type HistoryEvent = {
  /** Counts from 1 in each scope, with no gaps. Pass it as `after` to continue from here. */
  readonly seq: number;
  readonly at: number;
  readonly scope: string;
  /** Absent for what concerns the whole scope, such as a grant with no mission. */
  readonly mission?: string;
  /** An erasure has taken what it said. Its names, times and statuses are left, and its other fields are empty. */
  readonly erased?: true;
} & EventBody;
