import { type Json, type Outcome, SpragError } from "@sprag/core";
import { runs, type Transaction } from "@sprag/ledger";
import type { Isolation } from "../system/isolation.js";

/** `open` is under way. `abandoned` lost its process, or was discarded, before it was decided. */
export type Disposition = "promoted" | "quarantined" | "pending" | "conflict" | "open" | "abandoned";

/** One version of canonical state. */
export interface Mark {
  readonly version: number;
  readonly fingerprint: string;
}

/** Every resource at one moment. Each snapshot is its provider's own. */
export interface State {
  readonly fingerprint: string;
  readonly snapshots: Readonly<Record<string, Json>>;
}

/** One reason why a run was not promoted. */
export interface RunFinding {
  readonly code:
    | "threw"
    | "timed_out"
    | "aborted"
    | "unsealable"
    | "outbox"
    | "protected_path"
    | "required_path"
    | "limit"
    | "secret"
    | "check"
    | "policy"
    | "conflict"
    | "more";
  /** The check, the contract's key or the rule that found it. */
  readonly check: string;
  /** What is wrong, and what would mend it. */
  readonly message: string;
  readonly resource?: string;
  readonly path?: string;
  /** The end of what a command printed. */
  readonly output?: string;
}

export interface ChangeSummary {
  readonly files: number;
  readonly bytes: number;
  /** The first 200. */
  readonly listed: readonly {
    readonly resource: string;
    readonly path: string;
    readonly kind: "added" | "modified" | "removed";
    readonly bytes: number;
  }[];
}

export interface DeferredCall {
  readonly tool: string;
  readonly args: Json;
  /** Whether it has no argument, for which `args` has `null`. Where this is absent, `null` means none. @internal */
  readonly withoutArgs?: boolean;
  /** Of the effect that it made when it was deferred. */
  readonly fingerprint: string;
  /** The targets of that effect and of its parts. @internal */
  readonly targets?: readonly string[];
  /** Its arguments and its message have been erased. */
  readonly erased?: true;
}

/** A deferred call of a promoted run. */
export interface RunDelivery extends DeferredCall {
  readonly index: number;
  /** `queued` has not been tried, and `cancelled` never will be. The others are its latest outcome's. */
  readonly status: Outcome["status"] | "queued" | "cancelled";
  readonly attemptId?: string;
  readonly requestId?: string;
  readonly message?: string;
}

/** How far a promoted run has been written to its remote resources. */
export interface Publication {
  /** `overtaken`: somebody else wrote there after the promotion, and their write stands. */
  readonly status: "due" | "done" | "overtaken";
  readonly message?: string;
}

/** A root folder as the ledger keeps it. */
export interface RootRecord extends State, Mark {
  readonly id: string;
  /** The kind of each resource. */
  readonly kinds: Readonly<Record<string, string>>;
  /** Version 0, which is kept for good. */
  readonly origin: State;
  /** The run that made the canonical version. */
  readonly run?: string;
}

/** What a run and the ledger's record of it have in common. */
export interface RunFacts {
  /** Its paths, its evidence's messages, its receipt and its files have been erased. */
  readonly erased?: true;
  readonly id: string;
  /** Counts from 1 in its scope. */
  readonly number: number;
  readonly root: string;
  readonly mission: string;
  readonly actor?: string;
  readonly startedAt: number;
  readonly endedAt?: number;
  readonly disposition: Disposition;
  readonly contract: { readonly version: number; readonly digest: string };
  /** The canonical state that it changes. That is where it began, unless it was merged with a later one. */
  readonly base: Mark;
  /** Where a merged run began. */
  readonly began?: Mark;
  /** Set where it is no agent's work, but the import of what the project has changed. */
  readonly imported?: true;
  /** What the project was at when it began, such as `main at 1a2b3c4d5e, with 2 uncommitted changes`. */
  readonly project?: string;
  /** The branch that a promoted run has in its project. */
  readonly branch?: string;
  /** How its commands and checks were isolated, if they were. */
  readonly isolation?: Isolation;
  /** The ignored files that it changed, which no version holds. `listed` are the first 200, each as `resource/path`. */
  readonly ignored?: { readonly files: number; readonly listed: readonly string[] };
  /** The version that its promotion made. */
  readonly version?: number;
  /** The run that it repairs. */
  readonly parent?: string;
  readonly rollbackTo?: number;
  /** Whether its files still exist. */
  readonly kept: boolean;
  /** What an owner was asked. */
  readonly requestId?: string;
  readonly changes: ChangeSummary;
  readonly evidence: readonly RunFinding[];
  readonly publication?: Publication;
  readonly attemptId?: string;
}

export interface RunRecord extends RunFacts {
  readonly facts?: object;
  /** The base, with what its remote resources held when it began. */
  readonly start: State;
  readonly sealed?: State;
  /** Its calls, until it is decided. Those of a promoted run then move to the outbox. */
  readonly deferred: readonly DeferredCall[];
  /** The first run of its line of repairs, which counts them all. */
  readonly first?: string;
  readonly repairs: number;
}

export const markOf = ({ version, fingerprint }: Mark): Mark => ({ version, fingerprint });

export async function rootIn(tx: Transaction, id: string): Promise<RootRecord> {
  const root = await runs.root<RootRecord>(tx, id);
  if (root) return root;
  throw new SpragError("wrong_root", `This ledger does not know the root ${id}. Use the one that made it.`);
}

export async function runIn(tx: Transaction, root: string, id: string): Promise<RunRecord> {
  const run = await runs.get<RunRecord>(tx, String(id));
  if (run?.root === root) return run;
  throw new SpragError("not_found", `This root has no run ${JSON.stringify(String(id).slice(0, 200))}.`);
}
