import type { JsonObject } from "./json.js";
import type { Reason } from "./reason.js";
import type {
  ApprovalRequest,
  CallRecord,
  Claim,
  Classification,
  Denial,
  Grant,
  Outlook,
  Settlement,
} from "./records.js";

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
  | { readonly type: "requested"; readonly request: ApprovalRequest }
  | { readonly type: "approved"; readonly requestId: string; readonly digest: string; readonly owner: string }
  | { readonly type: "denied"; readonly denial: Denial }
  | { readonly type: "lifted"; readonly denialId: string; readonly owner: string }
  | { readonly type: "granted"; readonly grant: Grant }
  | { readonly type: "revoked"; readonly grantId: string; readonly owner: string }
  | ({ readonly type: "claimed" } & Claim)
  | { readonly type: "resent"; readonly attemptId: string }
  | ({ readonly type: "settled" } & Settlement)
  | {
      /** A worker reported after it had lost its attempt. The report changed nothing. */
      readonly type: "superseded";
      readonly attemptId: string;
      readonly reply?: Classification;
      readonly error?: string;
    }
  | {
      readonly type: "capacity_set";
      readonly resources: JsonObject;
      readonly resetSpent: boolean;
      readonly owner: string;
    }
  | { readonly type: "mission_closed"; readonly owner: string }
  | { readonly type: "noted"; readonly text: string; readonly actor?: string };

/** One entry of a scope's append-only history. */
export type HistoryEvent = {
  /** Counts from 1 in each scope, with no gaps. Pass it as `after` to continue from here. */
  readonly seq: number;
  readonly at: number;
  readonly scope: string;
  /** Absent for what concerns the whole scope, such as a grant with no mission. */
  readonly mission?: string;
} & EventBody;
