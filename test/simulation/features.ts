import type { PolicyVariant } from "./catalogue.js";
import type { Random } from "./random.js";

/** What one history has beyond the plain workload. Each has only a few, which keeps it cheap. */
export interface Features {
  readonly breaker?: boolean;
  /** Most calls are idempotent deploys, which need a backup each time that they are sent. */
  readonly deploys?: boolean;
  /** Owners sign, and somebody forges rows. */
  readonly signed?: boolean;
  /** The workers that only observe. */
  readonly observers?: readonly string[];
  /** The workers whose policy asks an owner about nothing that it does not deny. */
  readonly loose?: readonly string[];
  /** The next version of the policy is deployed part of the way through. */
  readonly versions?: boolean;
  /** Passed reads, and an opaque effect. */
  readonly reads?: boolean;
  /** Calls that begin in one process and finish in another. */
  readonly hooks?: boolean;
  readonly runs?: boolean;
  /** Owners decline and amend too, hosts withdraw, requests expire, and workers are in `runApproved`. */
  readonly answers?: boolean;
  /** Rules name approvers, and everybody tries to answer everything. */
  readonly approvers?: PolicyVariant["approvers"];
  /** Two admins erase and prune beside everything else. */
  readonly erasures?: boolean;
  /** A worker often starts several calls together, and they keep in step, so that they share commits. */
  readonly crowds?: boolean;
}

export function drawFeatures(random: Random, seed: number): Features {
  const runs = random.chance(0.18);
  const answers = random.chance(0.4);
  const approvers = answers && random.chance(0.75) ? { quorum: random.pick([1, 2]) } : undefined;
  return {
    runs,
    answers,
    approvers,
    breaker: random.chance(0.25),
    deploys: random.chance(0.15),
    signed: random.chance(answers ? 0.3 : 0.2),
    observers: random.chance(0.18) ? random.pick([["w1", "w2", "w3"], ["w2"]]) : [],
    loose: random.chance(runs ? 0.7 : answers ? 0.3 : 0.1) ? ["w2"] : [],
    versions: random.chance(0.18),
    reads: random.chance(0.18),
    hooks: random.chance(0.25),
    erasures: seed % 4 === 0,
    crowds: seed % 3 === 0,
  };
}

export function policyOf(features: Features, worker: string, version: number): PolicyVariant {
  return {
    version,
    breaker: features.breaker,
    observe: features.observers?.includes(worker),
    loose: features.loose?.includes(worker),
    expiry: features.answers,
    approvers: features.approvers,
  };
}
