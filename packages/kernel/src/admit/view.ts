import type { Reason } from "@sprag/core";
import type { Amounts, Obligation, Resource } from "./types.js";

/** One resource's use against its capacity: `remaining` is `capacity` less `reserve`, `spent` and `committed`. */
export interface ResourceUse extends Resource {
  readonly reserve: number;
  /** What finished and cancelled obligations used. */
  readonly spent: number;
  /** What the accepted obligations are counted at. */
  readonly committed: number;
  readonly remaining: number;
}

/** An accepted obligation in its present form. */
export interface AcceptedObligation extends Obligation {
  /** What its effects may draw in all. */
  readonly allowance: Amounts;
  /** What they have drawn: predictions, corrected by actuals. */
  readonly used: Amounts;
  /** The part of that which was measured. */
  readonly actuals: Amounts;
}

export interface Portfolio {
  readonly version: number;
  readonly capacityVersion: number;
  readonly resources: Readonly<Record<string, ResourceUse>>;
  /** What is left of each resource. It is negative where the resource is over. */
  readonly remaining: Amounts;
  /** In order of id. */
  readonly obligations: readonly AcceptedObligation[];
  /** Each resource or time window that is over, and by how much. It is empty when everything fits. */
  readonly over: readonly Reason[];
}
