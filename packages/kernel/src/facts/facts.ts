import type {
  ApprovalRequest,
  AttemptRecord,
  Denial,
  Effect,
  Establishing,
  Grant,
  Keyed,
  Reason,
  StateOrigin,
} from "@sprag/core";
import type { DenialKeys } from "./denial-index.js";
import type { ErasedDenial } from "./erased-denials.js";
import type { Phrase } from "./source-index.js";

/** Each kind of fact that a check can ask for: how it is asked for, and what the ledger answers. */
interface Kinds {
  /** The highest policy version that a call has been decided under. */
  policyVersion: { need: true; fact: number };
  /** Whether the ledger's owners sign their answers. */
  signedOwners: { need: true; fact: boolean };
  missionClosed: { need: true; fact: boolean };
  /** The standing denials that are filed under some keys, whose constraints some effects meet, or of the very call. */
  denials: { need: DenialKeys & { readonly effects: readonly Effect[] }; fact: readonly FoundDenial[] };
  /** The standing denials that were filed under some keys until they were erased. */
  erasedDenials: { need: DenialKeys | undefined; fact: readonly ErasedDenial[] };
  /** The mission's latest attempts with the call's tool and arguments, unless one has the call's fingerprint. */
  sameWording: { need: true; fact: readonly EarlierWording[] };
  /** By fingerprint: the mission's latest attempt that is not known to have failed, where it or this call has parts. */
  doneBefore: { need: readonly string[]; fact: ReadonlyMap<string, AttemptRecord> };
  /** The mission's blocks by a rule or for a missing state. Nothing is loaded for `false`. */
  blocks: { need: boolean; fact: readonly PolicyBlock[] };
  /** Where some values have appeared in the mission. */
  sightings: { need: readonly SoughtValue[] | undefined; fact: Sightings | undefined };
  states: { need: StateNeeds; fact: StateNeeds & { readonly recorded: readonly RecordedState[] } };
  circuits: { need: readonly Circuit[]; fact: readonly CircuitState[] };
  counters: { need: readonly Draw[]; fact: readonly Usage[] };
  /** The allowance of the obligation with this id, if the ledger has heard of it. */
  allowance: { need: string | undefined; fact: Allowance | undefined };
  /** The attempts on the call's fingerprint or targets whose rows claim an ending that no owner's signature bears out. */
  unverifiedAttempts: { need: true; fact: readonly AttemptRecord[] };
  /** The mission's pending and approved requests for the call's fingerprint. */
  requests: { need: true; fact: readonly ApprovalRequest[] };
  /** Those for it that were declined, or ran out and have not been reviewed, since it last ran. Oldest first. */
  endedRequests: { need: true; fact: readonly EndedRequest[] };
  /** For an attempt that may be sent again: what has become of the authority that it was claimed with. */
  claimedAuthority: { need: AttemptRecord | undefined; fact: "stands" | "ended" | "unsigned" };
}

export type Kind = keyof Kinds;

/** What must be loaded for a decision. It is plain data. */
export type Needs = { readonly [Name in Kind]: Kinds[Name]["need"] };

/** What the ledger answered, all in one transaction. */
export type Loaded = { readonly [Name in Kind]: Kinds[Name]["fact"] };

/** What every check is given, whatever it has asked for. */
export interface Known {
  readonly prior: PriorAttempts;
  /** The policy's functions that failed while the needs were worked out. */
  readonly faults: readonly Reason[];
}

/** A grant is looked for only once a verdict says that one would help. */
export type Facts = Known & Loaded & { readonly grant?: Grant };

export interface FoundDenial extends Denial {
  /** It answered a request for this very call. */
  readonly isOfCall: boolean;
  /** It answered a request with this call's tool and arguments. */
  readonly hasSameWords?: boolean;
  /** Its effect as today's definition would make it, where that differs. */
  readonly restated?: Effect;
  /** Where its amendment was amended in turn, the denial that has the last amendment. */
  readonly amendedAgain?: Denial;
  /** What has become of the request for its last amendment. */
  readonly amendmentStatus?: ApprovalRequest["status"];
}

export interface EndedRequest {
  readonly request: ApprovalRequest;
  /** The ledger has recorded its end. One that has only run out is recorded by whoever meets it first. */
  readonly isRecorded: boolean;
}

export interface EarlierWording {
  readonly attempt: AttemptRecord;
  /** Its effect's definition has changed since, or its tool has been given a mapping. */
  readonly isOutdated: boolean;
}

/** What the ledger already has of a call's operation, fingerprint and targets. */
export interface PriorAttempts {
  readonly named?: NamedOperation;
  /** The mission's latest attempt at the same fingerprint that is not known to have failed. */
  readonly earlier?: EarlierAttempt;
  /** The attempts on its targets or its fingerprint, in any mission, that may or may not have happened. */
  readonly unresolved: readonly AttemptRecord[];
}

/** What the call's key, its call id or the request that it resumes is tied to. */
export interface NamedOperation {
  /** With none, the operation has only asked an owner. */
  readonly attempt?: AttemptRecord;
  /** Only a call id ties the call to the attempt, and a framework may use an id again. */
  readonly byCallId: boolean;
  /** The call's key stands for another effect, which other arguments made. */
  readonly conflicts: boolean;
}

export interface EarlierAttempt {
  readonly attempt: AttemptRecord;
  /** The attempt answers to a key. It is not this call's, or the attempt would be the named one. */
  readonly hasKey: boolean;
  /** No other effect has acted on its targets since. */
  readonly untouched: boolean;
  /** A fresh read still matches its expectation, or it had none. */
  readonly stillTrue: boolean;
}

/** The latest time that one rule, or one missing state, blocked a call in the mission. */
export interface PolicyBlock {
  /** Its place in the scope's history. */
  readonly seq: number;
  readonly code: string;
  readonly name: string;
  /** For a state: the instances that calls have lacked, and what the ledger has of them now. */
  readonly missing: readonly Keyed[];
  readonly recorded: readonly RecordedState[];
}

/** A tool, or whatever else a host says that a mission was told by. */
export interface SourceName {
  readonly name: string;
  readonly server?: string;
}

export interface SoughtValue {
  readonly key: string;
  /** It has appeared where any of these has. */
  readonly phrases: readonly Phrase[];
  /** The search may stop at the first source among these. */
  readonly from: readonly string[];
}

export interface Sightings {
  /** The sources of each value, by its key. */
  readonly of: ReadonlyMap<string, readonly SourceName[]>;
  /** Where a value lacks a source: those that gave something too large to record. */
  readonly tooLarge: readonly SourceName[];
}

/** The states that a call's steps touch. */
export interface StateNeeds {
  readonly requires: readonly Keyed[];
  readonly consumes: readonly Keyed[];
  readonly establishes: readonly Establishing[];
  /** The states further up the runbook, which a plan leaves out if they hold. */
  readonly upstream: readonly Keyed[];
}

/** A state that was established, and that no later step has cleared. */
export interface RecordedState extends StateOrigin {
  readonly at: number;
  readonly derivedFrom: readonly StateOrigin[];
  /** The attempt that has used it up. */
  readonly consumedBy?: string;
  /** The attempts that have set out to establish it again, or a state that it is derived from. */
  readonly suspendedBy: readonly string[];
}

/** One circuit of a breaker that a call would pass through. */
export interface Circuit extends Keyed {
  readonly threshold: number;
  readonly coolDownMs: number;
  readonly refusals: boolean;
  /** The first part of the call that passes through it, unless the call itself does. */
  readonly part?: Effect;
}

export interface CircuitState extends Circuit {
  readonly failures: number;
  readonly failedAt: number;
  /** When the lease of its trial call ends, while one is running. */
  readonly trialUntil?: number;
}

/** What a call would take from one counter of a limit. */
export interface Draw extends Keyed {
  readonly amount: number;
  readonly max: number;
  readonly windowMs?: number;
  /** Whether the amount depends on the call, so that asking for less can help. */
  readonly divisible: boolean;
  /** The last part of the call that draws on it. */
  readonly part?: Effect;
}

/** A draw, with what the ledger says of its counter. */
export interface Usage extends Draw {
  readonly used: number;
  /** What is dated beyond the window, and does not count yet. */
  readonly ahead: number;
  /** How much of those two is from calls that have been erased. */
  readonly erased?: number;
  /** When enough will have left the window for this draw to fit. */
  readonly fitsAt?: number;
}

/** What an obligation's effects may draw in all, and have drawn. */
export interface Allowance {
  readonly status: "planned" | "accepted" | "finished" | "cancelled";
  readonly allowance: Readonly<Record<string, number>>;
  readonly used: Readonly<Record<string, number>>;
}
