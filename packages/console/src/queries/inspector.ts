import { type ApprovalRequest, checkName, type Denial, type Grant } from "@sprag/core";
import { type Firewall, ledgerOf, type OwnerRecords, usableGrant } from "@sprag/firewall";
import { type Transaction, views } from "@sprag/ledger";
import { type AttemptView, attemptView } from "./attempt.js";
import { type LimitInUse, limitsInUse, type OpenBreaker, openBreakers } from "./gauges.js";
import {
  type MissionEntry,
  type MissionView,
  missionsByName,
  missionView,
  recentMissions,
  Tallies,
} from "./mission.js";
import { bySeq, LIMIT, NEWEST, OLDEST, type Page, pageOf, seqFrom } from "./page.js";
import { type RequestView, requestView } from "./request.js";
import { type Moment, timeline } from "./timeline.js";

/** How a scope stands. The two counts stop at 100. */
export interface Summary {
  /** The `seq` of the scope's last event. */
  readonly seq: number;
  readonly now: number;
  readonly pending: number;
  /** Unresolved attempts, and mismatches that nobody has reviewed. */
  readonly attention: number;
}

type List<Item> = (from?: string) => Promise<Page<Item>>;

/** Reads of one scope for people, a page at a time. None writes, and none needs a policy or an effect's code. */
export interface Inspector {
  summary(): Promise<Summary>;
  /** Oldest first. */
  readonly pending: List<ApprovalRequest>;
  request(id: string): Promise<RequestView>;
  /** In order of name. `from` may be any name, or the start of one. */
  readonly missions: List<MissionEntry>;
  /** The missions of the scope's latest events. */
  recentMissions(): Promise<Page<MissionEntry>>;
  mission(name: string): Promise<MissionView>;
  /** Newest first, as are the four lists below. */
  timeline(mission: string, from?: string): Promise<Page<Moment>>;
  readonly unresolved: List<AttemptView>;
  readonly mismatches: List<AttemptView>;
  readonly denials: List<Denial>;
  readonly grants: List<Grant>;
  readonly limits: List<LimitInUse>;
  readonly breakers: List<OpenBreaker>;
}

const MAX_COUNT = 100;

async function summaryOf(tx: Transaction): Promise<Summary> {
  const [pending, unresolved, mismatches] = await Promise.all([
    views.pending(tx, { from: OLDEST, limit: MAX_COUNT, now: tx.now }),
    views.unresolved(tx, { from: NEWEST, limit: MAX_COUNT, now: tx.now }),
    views.mismatches(tx, { from: NEWEST, limit: MAX_COUNT }),
  ]);
  const attention = Math.min(MAX_COUNT, unresolved.length + mismatches.length);
  return { seq: tx.nextSeq - 1, now: tx.now, pending: pending.length, attention };
}

/** Gives one item of a list, unless it has left the list or the ledger's signed owners have not signed it. */
type Load<Item> = (tx: Transaction, owners: OwnerRecords, id: string) => Promise<Item | undefined>;

const waitingRequest: Load<ApprovalRequest> = async (_, owners, id) => {
  const request = await owners.request(id);
  return request?.status === "pending" ? request : undefined;
};

const grant: Load<Grant> = (tx, owners, id) => usableGrant(owners, id, tx.now);
const denial: Load<Denial> = (_, owners, id) => owners.denial(id);
const attempt: Load<AttemptView> = (tx, _, id) => attemptView(tx, id);

const named = (label: string, name: string) => checkName("The", label, name);

/**
 * Gives a function from a scope to its inspector. Keep it: it remembers how far each mission has been counted.
 *
 * @example
 * const { items, next } = await inspectors(firewall)("default").pending();
 */
export function inspectors(firewall: Firewall): (scope: string) => Inspector {
  const ledger = ledgerOf(firewall);
  const tallies = new Tallies();

  return (scope) => {
    named("scope", scope);
    const read = <T>(work: (tx: Transaction, owners: OwnerRecords) => Promise<T>) => ledger.read(scope, work);
    const list =
      <Item>(
        select: (
          tx: Transaction,
          range: views.Range & { now: number },
        ) => Promise<readonly { id: string; seq: number }[]>,
        start: number,
        load: Load<Item>,
      ): List<Item> =>
      (cursor) =>
        read(async (tx, owners) => {
          const rows = await select(tx, { from: seqFrom(cursor, start), limit: LIMIT, now: tx.now });
          return pageOf(rows, bySeq, ({ id }) => load(tx, owners, id));
        });

    return {
      summary: () => read(summaryOf),
      pending: list(views.pending, OLDEST, waitingRequest),
      request: (id) => read((tx, owners) => requestView(tx, owners, named("id", id))),
      missions: (from) => read((tx) => missionsByName(tx, from ? named("from", from) : "")),
      recentMissions: () => read(recentMissions),
      mission: (name) => read((tx) => missionView(tx, tallies, named("mission", name))),
      timeline: (mission, from) => read((tx) => timeline(tx, named("mission", mission), from)),
      unresolved: list(views.unresolved, NEWEST, attempt),
      mismatches: list(views.mismatches, NEWEST, attempt),
      denials: list(views.denials, NEWEST, denial),
      grants: list(views.grants, NEWEST, grant),
      limits: (from) => read((tx) => limitsInUse(tx, from)),
      breakers: (from) => read((tx) => openBreakers(tx, from)),
    };
  };
}
