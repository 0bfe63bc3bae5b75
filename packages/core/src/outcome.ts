import type { Json } from "./json.js";
import type { Reason } from "./reason.js";
import type { ApprovalRequest, Classification } from "./records.js";

/** How an attempt ended. */
export type SettledStatus = "verified" | "unverified" | "mismatch" | "failed" | "unknown";

/** One place where the read after a tool disagrees with the expectation. An absent side is left out. */
export interface Difference {
  readonly path: string;
  readonly expected?: Json;
  readonly observed?: Json;
}

/** An attempt was made, and has a receipt. Only `verified` was confirmed by an independent read. */
export interface SettledOutcome<Result = unknown, Status extends SettledStatus = SettledStatus> {
  readonly status: Status;
  readonly attemptId: string;
  /** A compact JWS. */
  readonly receipt: string;
  /** True when this call ran nothing, and the outcome is an earlier call's. */
  readonly replayed: boolean;
  /** What the tool's reply meant. Absent when a later read or an owner settled the attempt. */
  readonly reply?: Classification;
  /** What the tool returned. On a replay it is the stored JSON form of that. */
  readonly result?: Result;
  /** The text of what the tool threw. */
  readonly error?: string;
  readonly differences?: readonly Difference[];
  /** What else went wrong on the way, such as a read-back that failed. */
  readonly warnings?: readonly string[];
  /** In observe mode: what the policy would have blocked or asked about. */
  readonly wouldHaveStopped?: readonly Reason[];
}

/** Another worker holds this operation or its target. Call again later. */
export interface InProgressOutcome {
  readonly status: "in_progress";
  /** The attempt that holds it, unless one after another did. */
  readonly attemptId?: string;
}

/** Nothing ran. The call waits for an owner. */
export interface PendingOutcome {
  readonly status: "pending";
  readonly request: ApprovalRequest;
}

/** What an agent should do after a block. */
export type Next = "run_established_by_steps" | "retry_later" | "call_with" | "look_up" | "stop_and_ask";

/** Nothing ran. */
export interface BlockedOutcome {
  readonly status: "blocked";
  readonly decision: "REPLAN" | "REJECT";
  readonly reasons: readonly Reason[];
  /** How often the mission has been blocked for the first reason, on this type of effect. */
  readonly attempts: number;
  readonly next: Next;
  /** With `call_with`: the arguments that `argsFor` makes of what an owner approved instead, or else those params. */
  readonly suggested?: Json;
}

export type Outcome<Result = unknown> =
  | { [Status in SettledStatus]: SettledOutcome<Result, Status> }[SettledStatus]
  | InProgressOutcome
  | PendingOutcome
  | BlockedOutcome;
