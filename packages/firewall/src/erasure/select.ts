import {
  type ApprovalRequest,
  type AttemptRecord,
  type CallRecord,
  type ErasableEvent,
  type ErasedCounts,
  effectsOf,
  type Grant,
  type HistoryEvent,
  isOpenRequest,
} from "@sprag/core";
import { attempts, denials, history, requests, type Transaction } from "@sprag/ledger";
import type { Copies, Copy, Fits, LocalEffect } from "../engine/extensions.js";
import { type OwnerRecords, usableGrant } from "../owners/records.js";
import { sourcesOf } from "./sources.js";

export const PAGE_SIZE = 400;

/** What is to be erased. Exactly one is set. */
export interface Filter {
  readonly mission?: string;
  readonly target?: string;
  readonly before?: number;
}

/** Something that fits the filter, and is still needed. */
export interface LeftRecord {
  readonly kind: "attempt" | "request" | Copy["kind"];
  readonly id: string;
  readonly mission: string;
  /** Why it stays, as a sentence. */
  readonly why: string;
}

export type Taken = HistoryEvent & ErasableEvent;

/** What one page has to erase: of history, or of the records that are kept outside it. */
export interface Selection<Place = unknown> {
  readonly events: readonly Taken[];
  readonly copies: readonly ((tx: Transaction) => Promise<void>)[];
  readonly counts: ErasedCounts;
  readonly left: readonly LeftRecord[];
  /** The place to go on from, or nothing at the end. */
  readonly last: Place | undefined;
}

export const NOTHING: ErasedCounts = {
  attempts: 0,
  requests: 0,
  denials: 0,
  blocks: 0,
  notes: 0,
  grants: 0,
  runs: 0,
  deferredCalls: 0,
  sources: 0,
  obligations: 0,
};

function fitting({ mission, target, before }: Filter): Fits {
  if (before !== undefined) return (_, lastAt) => lastAt < before;
  return target === undefined
    ? (about) => about.mission === mission
    : ({ targets }) => targets.includes(target);
}

export async function selectCopies(
  tx: Transaction,
  copies: Copies<never>,
  filter: Filter,
  after: unknown,
): Promise<Selection> {
  const { found, last } = await copies(tx, fitting(filter), after as never);
  const taken = found.filter((copy) => "erase" in copy);
  const counts = { ...NOTHING };
  for (const { kind } of taken) counts[`${kind}s`]++;
  const left = found.filter((copy) => "why" in copy);
  return { events: [], copies: taken.map(({ erase }) => erase), counts, left, last };
}

/** The missions in which these events happened. A grant may be for a mission that has made no call. */
export function missionsOf(events: Iterable<Taken>): Set<string> {
  return new Set([...events].flatMap(({ type, mission }) => (type === "granted" ? [] : (mission ?? []))));
}

const COUNTED: Partial<Record<Taken["type"], keyof ErasedCounts>> = {
  claimed: "attempts",
  denied: "denials",
  blocked: "blocks",
  passed: "blocks",
  noted: "notes",
  granted: "grants",
};

/** Whether something is taken. A sentence says why it is left although it fits the filter. */
type Fate = boolean | string;

/**
 * Decides what becomes of each event of one page. An attempt is judged at its claim, and a request at its first asking.
 * Their later events follow that, so that one which was left, and has ended since, is not half taken.
 */
export class Selector {
  /** The attempts and requests that this page takes. */
  readonly #taken = new Set<string>();
  readonly #events = new Map<number, Taken>();
  readonly #counts = { ...NOTHING };
  readonly #left: LeftRecord[] = [];

  constructor(
    private readonly tx: Transaction,
    private readonly owners: OwnerRecords,
    private readonly filter: Filter,
    private readonly localEffects: readonly LocalEffect[],
    /** Only a dry run has this: the missions whose sources its earlier pages would have taken. */
    private readonly planned: Set<string> | undefined,
  ) {}

  async select(after = 0): Promise<Selection<number>> {
    const page = await history.page(this.tx, { mission: this.filter.mission, after, limit: PAGE_SIZE });
    for (const event of page) {
      if (event.erased || !(await this.#isTaken(event))) continue;
      const counted = COUNTED[event.type as Taken["type"]];
      if (counted) this.#counts[counted]++;
      this.#events.set(event.seq, event as Taken);
    }
    const copies = this.filter.target === undefined ? [] : await this.#sources();
    const last = page[PAGE_SIZE - 1]?.seq;
    return { events: [...this.#events.values()], copies, counts: this.#counts, left: this.#left, last };
  }

  /** What the missions that made a call on the target were told may name it, and cannot be told apart. */
  async #sources(): Promise<Selection["copies"]> {
    const found: Copy[] = [];
    for (const mission of missionsOf(this.#events.values())) {
      if (this.planned?.has(mission)) continue;
      this.planned?.add(mission);
      found.push(...(await sourcesOf(this.tx, mission)));
    }
    this.#counts.sources += found.length;
    return found.flatMap((copy) => ("erase" in copy ? copy.erase : []));
  }

  async #isTaken(event: HistoryEvent): Promise<boolean> {
    switch (event.type) {
      case "claimed":
        return this.#ofClaim(event);
      case "settled":
      case "superseded":
        return this.#followsAttempt(event.attemptId);
      case "requested":
        return this.#ofAsking(event.request, event.seq);
      case "approved":
      case "declined":
      case "amended":
        return this.#followsRequest(event.requestId);
      case "denied":
        return this.#followsRequest(event.denial.requestId);
      case "reviewed":
        if ("attemptId" in event) return this.#followsAttempt(event.attemptId);
        return "requestId" in event ? this.#followsRequest(event.requestId) : this.#fits({}, event.at);
      case "blocked":
      case "passed":
        return this.#fits(event, event.at);
      case "noted":
        return this.#fits({ mission: event.mission }, event.at);
      case "granted":
        return this.#ofGrant(event.grant);
      default:
        return false;
    }
  }

  #note(record: Omit<LeftRecord, "why">, fate: Fate): fate is true {
    if (typeof fate === "string") this.#left.push({ ...record, why: fate });
    if (fate === true) this.#taken.add(record.id);
    return fate === true;
  }

  async #fits({ mission, effect, parts }: Partial<CallRecord>, lastAt: number): Promise<boolean> {
    const targets = effect ? effectsOf({ effect, parts }).flatMap((one) => one.targets) : [];
    if (fitting(this.filter)({ mission, targets }, lastAt)) return true;
    const { target } = this.filter;
    if (!effect || target === undefined) return false;
    const local = this.localEffects.find(({ definition }) => definition.type === effect.type);
    return (await local?.listsCallOn?.(this.tx, effect, target)) === true;
  }

  /** A claim and its last settlement go in one transaction, so that no call finds half of an attempt. */
  async #ofClaim(claim: Extract<HistoryEvent, { type: "claimed" }>): Promise<boolean> {
    const { attemptId: id, scope, mission } = claim;
    const attempt = (await this.#fits(claim, claim.at)) && (await attempts.get(this.tx, id));
    if (!attempt || !this.#note({ kind: "attempt", id, mission }, await this.#fateOfAttempt(attempt)))
      return false;
    const { settlement } = attempt;
    if (settlement) this.#events.set(settlement.seq, { ...settlement, type: "settled", scope, mission });
    return true;
  }

  async #followsAttempt(id: string): Promise<boolean> {
    return this.#taken.has(id) || (await attempts.isErased(this.tx, id));
  }

  async #ofAsking({ id, mission }: ApprovalRequest, seq: number): Promise<boolean> {
    if ((await requests.placeOf(this.tx, id)) !== seq) return this.#followsRequest(id);
    const isTaken = this.#note({ kind: "request", id, mission }, await this.#fateOfRequest(id));
    if (isTaken) this.#counts.requests++;
    return isTaken;
  }

  async #followsRequest(id: string): Promise<boolean> {
    if (this.#taken.has(id)) return true;
    // A dry run has erased nothing on its earlier pages.
    if (this.planned) return (await this.#fateOfRequest(id)) === true;
    return (await requests.get(this.tx, id))?.erased === true;
  }

  async #fateOfAttempt({ id, status, claim, settlement }: AttemptRecord): Promise<Fate> {
    if (claim.erased) return true;
    const isOpen = status === "running" || status === "unknown";
    if (!(await this.#fits(claim, isOpen ? claim.at : (settlement?.at ?? claim.at)))) return false;
    if (status === "running") return "It is still running, or has lost its worker.";
    const isUnresolved =
      isOpen || (await this.owners.unverifiedAttempts([], claim)).some((other) => other.id === id);
    return isUnresolved ? "Whether it happened is not known. Resolve it first." : true;
  }

  async #fateOfRequest(id: string): Promise<Fate> {
    const request = await requests.get(this.tx, id);
    if (!request || request.erased) return request !== undefined;
    const isOpen = isOpenRequest(request);
    if (!(await this.#fits(request, isOpen ? request.requestedAt : lastActivityOf(request)))) return false;
    if (request.status === "pending") return "It waits for an owner. Answer or withdraw it first.";
    if (isOpen) return "It is approved, and its call has not been made. Make or withdraw it first.";
    for (const { amendment } of await denials.standingOn(this.tx, id)) {
      const amended = amendment && (await requests.get(this.tx, amendment.requestId));
      if (amended && isOpenRequest(amended)) return `It was amended, and ${amended.id} is still open.`;
    }
    const attempt =
      request.attemptId === undefined ? undefined : await attempts.get(this.tx, request.attemptId);
    const ofAttempt = !attempt || (await this.#fateOfAttempt(attempt));
    if (typeof ofAttempt === "string") return `Its attempt ${request.attemptId} stays.`;
    return ofAttempt || this.filter.before === undefined;
  }

  /** A grant says something only in its constraints. An erasure ends one that is still in use, and a prune leaves it. */
  async #ofGrant({ id, mission, where, at }: Grant): Promise<boolean> {
    const { target, before } = this.filter;
    // By target, a `GrantSelector` has been through them.
    if (!where || target !== undefined) return false;
    if (before === undefined) return mission === this.filter.mission;
    return at < before && !(await usableGrant(this.owners, id, this.tx.now));
  }
}

function lastActivityOf({ status, requestedAt, expiresAt = 0, answer, approvals }: ApprovalRequest): number {
  const times = [answer, ...approvals].map((said) => said?.at ?? 0);
  return Math.max(requestedAt, status === "expired" ? expiresAt : 0, ...times);
}
