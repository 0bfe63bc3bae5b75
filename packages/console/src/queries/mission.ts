import type { AttemptRecord, Effect } from "@sprag/core";
import { notFound } from "@sprag/firewall";
import { history, type Transaction, views } from "@sprag/ledger";
import { type AttemptView, attemptView } from "./attempt.js";
import { type Capacity, capacityOf } from "./capacity.js";
import { LIMIT, NEWEST, PAGE_SIZE, type Page, pageOf } from "./page.js";
import { count, emptyTally, type Tally } from "./tally.js";
import { latestEvents, type Moment, momentOf } from "./timeline.js";

/** A mission in a list. */
export interface MissionEntry {
  readonly name: string;
  readonly latest: Moment;
}

/** What a mission asked for, what was decided, and what came of it. */
export interface MissionView {
  readonly name: string;
  /** False while a long history is still being counted. Ask again to go on. */
  readonly complete: boolean;
  readonly startedAt: number;
  readonly closedBy?: string;
  readonly counts: Readonly<Record<"approvals" | "denials" | "blocks" | "attempts" | "receipts", number>>;
  /** Its attempts, by their latest recorded status. */
  readonly statuses: Readonly<Record<AttemptRecord["status"], number>>;
  /** The first five effects that it asked for, and whether there were others. */
  readonly asked: readonly Effect[];
  readonly askedMore: boolean;
  /** The attempt that last changed the portfolio's plan. */
  readonly plan?: AttemptView;
  /** The last five answers and attempts, oldest first. */
  readonly answers: readonly Moment[];
  readonly attempts: readonly AttemptView[];
  /** The scope's resources now, for a mission that has drawn on them. */
  readonly capacity?: Capacity;
}

/** How much history one look may read, so that no look holds the store for long. */
const EVENTS_PER_LOOK = 2000;
const MAX_TALLIES = 200;

/** History only grows, so a tally is kept and goes on from where it stopped. */
export class Tallies {
  readonly #byMission = new Map<string, Tally>();

  async advance(tx: Transaction, mission: string): Promise<{ tally: Tally; complete: boolean }> {
    const key = JSON.stringify([tx.scope, mission]);
    const kept = this.#byMission.get(key);
    // A copy, since two looks may be under way at once. One from a later snapshot than this one is of no use here.
    const tally = kept && kept.through < tx.nextSeq ? structuredClone(kept) : emptyTally();
    const events = await history.page(tx, { mission, after: tally.through, limit: EVENTS_PER_LOOK });
    for (const event of events) count(tally, event);
    if (tally.through > (this.#byMission.get(key)?.through ?? 0)) this.#keep(key, tally);
    return { tally, complete: events.length < EVENTS_PER_LOOK };
  }

  #keep(key: string, tally: Tally): void {
    this.#byMission.delete(key);
    this.#byMission.set(key, tally);
    const [oldest] = this.#byMission.keys();
    if (oldest !== undefined && this.#byMission.size > MAX_TALLIES) this.#byMission.delete(oldest);
  }
}

export async function missionView(tx: Transaction, tallies: Tallies, name: string): Promise<MissionView> {
  const { tally, complete } = await tallies.advance(tx, name);
  const { startedAt, closedBy, approvals, denials, blocks, receipts, statuses, planId } = tally;
  if (startedAt === undefined) throw notFound(tx, "mission", name);
  const attempts = Object.values(statuses).reduce((sum, some) => sum + some);
  const latest = await Promise.all(tally.attemptIds.map((id) => attemptView(tx, id)));
  return {
    name,
    complete,
    startedAt,
    closedBy,
    counts: { approvals, denials, blocks, attempts, receipts },
    statuses: { ...statuses },
    asked: [...tally.asked],
    askedMore: tally.askedMore,
    plan: planId === undefined ? undefined : await attemptView(tx, planId),
    answers: await Promise.all(tally.answers.map((event) => momentOf(tx, event))),
    attempts: latest.filter((attempt) => attempt !== undefined),
    capacity: tally.usesCapacity ? await capacityOf(tx) : undefined,
  };
}

function entries(tx: Transaction, names: readonly string[]): Promise<Page<MissionEntry>> {
  return pageOf(names, String, async (name) => {
    const [event] = await latestEvents(tx, name, { from: NEWEST, limit: 1 });
    return event && { name, latest: await momentOf(tx, event) };
  });
}

export async function missionsByName(tx: Transaction, from: string): Promise<Page<MissionEntry>> {
  return entries(tx, await views.missions(tx, { from, limit: LIMIT }));
}

export async function recentMissions(tx: Transaction): Promise<Page<MissionEntry>> {
  const recent = await views.missionsSince(tx, { after: tx.nextSeq - EVENTS_PER_LOOK, limit: PAGE_SIZE });
  return entries(
    tx,
    recent.map(({ name }) => name),
  );
}
