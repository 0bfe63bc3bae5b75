/** Non-negative integers by name: resources in a demand, service fields in a service or floor. */
export type Amounts = Readonly<Record<string, number>>;

/** A half-open span of time. Both ends are ISO 8601 times with a zone. */
export interface TimeWindow {
  readonly start: string;
  readonly end: string;
}

export interface Resource {
  readonly capacity: number;
  /** The part of the capacity that no obligation may use. */
  readonly reserve?: number;
  /** Accepting the proposal costs one unit of this resource, and so does each change. */
  readonly decisions?: boolean;
  /** The resource does one thing at a time, and its amounts are minutes. */
  readonly timed?: boolean;
}

export type Resources = Readonly<Record<string, Resource>>;

export type Criticality = "protected" | "important" | "best_effort";

/** A smaller or later version of an obligation. */
export interface ObligationOption {
  readonly id: string;
  readonly service: Amounts;
  readonly demand: Amounts;
  /** The obligation's own window, unless set. */
  readonly window?: TimeWindow;
  /** Breaks ties between plans of equal loss and size. Zero unless set. */
  readonly cost?: number;
}

/** Work that is accepted now and done later. */
export interface Obligation {
  readonly id: string;
  readonly criticality: Criticality;
  /** What was promised, such as `{ quantity: 10 }`. More is better in every field. */
  readonly service: Amounts;
  /** The least service that an option may offer. */
  readonly floor: Amounts;
  /** What the work needs of every declared resource. */
  readonly demand: Amounts;
  readonly window?: TimeWindow;
  readonly options?: readonly ObligationOption[];
  /** Groups similar work for estimates. It has no bearing on `admit`. */
  readonly class?: string;
}

/** One obligation switched to one of its options. */
export interface Change {
  readonly obligation: string;
  readonly option: string;
}

export interface AdmitInput {
  readonly resources: Resources;
  /** What is already accepted. */
  readonly obligations: readonly Obligation[];
  /** Leave this out to ask whether the accepted obligations fit by themselves. */
  readonly proposal?: Obligation | undefined;
  /** Denied sets of changes. No plan that contains one of them is returned. */
  readonly exclude?: readonly (readonly Change[])[] | undefined;
  /** The most steps that the search may take. */
  readonly budget?: number | undefined;
}

/** A set of changes after which everything fits. */
export interface Plan {
  /** In order of obligation id. */
  changes: Change[];
  /** An exact fraction in lowest terms, such as `"2/5"` or `"5"`. */
  loss: string;
  /** What is left of each resource after the changes and the proposal's acceptance. */
  remaining: Record<string, number>;
}

/** A resource, or one time window of a timed resource, is `over` by that much. */
export interface CapacityReason {
  code: "capacity";
  message: string;
  resource: string;
  over: number;
  window?: TimeWindow;
}

/** The search ran out of steps (`budget`), or only denied plans fit (`excluded`). */
export interface SearchReason {
  code: "budget" | "excluded";
  message: string;
}

export type AdmissionReason = CapacityReason | SearchReason;

export interface Admission {
  decision: "ADMITTABLE" | "REPLAN" | "REJECT";
  /** What would be left of each resource with nothing changed. Negative where it is over. */
  remaining: Record<string, number>;
  /** With `REPLAN`: up to three plans, best first. */
  plans?: Plan[];
  /** With `REJECT`: the least additions of capacity, any one of which would make room. */
  additions?: Record<string, number>[];
  /** True when the decision and the least loss are proved. */
  optimal: boolean;
  reasons: AdmissionReason[];
}
