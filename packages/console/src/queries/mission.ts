import type { AttemptRecord } from "@sprag/core";
import { notFound } from "@sprag/firewall";
import { erasures, history, type Transaction, views } from "@sprag/ledger";
import { type Capacity, capacityOf } from "./capacity.js";
import { LIMIT, NEWEST, PAGE_SIZE, type Page, pageOf } from "./page.js";
import type { Reader } from "./reader.js";
import { type AttemptView, attemptView, type MissionStatus, missionStatuses } from "./status.js";
import { type Asked, count, emptyTally, KEPT, type Tally } from "./tally.js";
import { latestEvents, type Moment, momentOf } from "./timeline.js";

/** A mission in a list. */
export interface MissionEntry {
  readonly name: string;
  readonly status: MissionStatus;
  readonly latest: Moment;
}

/** What a mission asked for, what was decided, and what came of it. */
export interface MissionView {
  readonly name: string;
  readonly status: MissionStatus;
  /** False while a long history is still being counted. Ask again to go on. */
  readonly complete: boolean;
  readonly startedAt: number;
  readonly closedBy?: string;
  /** The first twenty of each that took part. */
  readonly owners: readonly string[];
  readonly agents: readonly string[];
  /** `decisions` are all that owners decided, with grants, resolutions and reviews. */
  readonly counts: Readonly<
    Record<"approvals" | "denials" | "decisions" | "blocks" | "attempts" | "receipts", number>
  >;
  /** Its attempts, by their present status. */
  readonly statuses: Readonly<Record<AttemptRecord["status"], number>>;
  /** The first five effects that it asked for, and whether there were others. */
  readonly asked: readonly Asked[];
  readonly askedMore: boolean;
  /** The attempt that last changed the portfolio's plan. */
  readonly plan?: AttemptView;
  /** The last five decisions, oldest first. */
  readonly answers: readonly Moment[];
  /** Up to five `unknown` attempts and five mismatches, however early, and then the last five attempts. */
  readonly attempts: readonly AttemptView[];
  /** The scope's resources now, for a mission that has drawn on them. */
  readonly capacity?: Capacity;
}

/** How much history one look may read, so that no look holds the store for long. */
const EVENTS_PER_LOOK = 2000;
const MAX_TALLIES = 200;

/** Until the next erasure in its scope, a tally is kept and goes on from where it stopped. */
export class Tallies {
  readonly #byMission = new Map<string, Tally>();

  async advance(tx: Transaction, mission: string): Promise<{ tally: Tally; complete: boolean }> {
    const key = JSON.stringify([tx.scope, mission]);
    const erasure = (await erasures.last(tx))?.number ?? 0;
    if (this.#byMission.get(key)?.erasure !== erasure) this.#byMission.delete(key);
    const kept = this.#byMission.get(key);
    // A copy, since two looks may be under way at once. One from a later snapshot than this one is of no use here.
    const tally = kept && kept.through < tx.nextSeq ? structuredClone(kept) : emptyTally(erasure);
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

export async function missionView(reader: Reader, tallies: Tallies, name: string): Promise<MissionView> {
  const { tx } = reader;
  const { tally, complete } = await tallies.advance(tx, name);
  const { startedAt, closedBy, approvals, denials, decisions, blocks, receipts, planId } = tally;
  if (startedAt === undefined) throw notFound(tx, "mission", name);
  const load = async (ids: Iterable<string>) =>
    (await Promise.all([...ids].map((id) => attemptView(tx, id)))).filter((attempt) => attempt !== undefined);

  // No event says that a lease has run out.
  const unknown = (await load(tally.open.keys())).filter(({ status }) => status === "unknown");
  const lost = unknown.filter(({ id }) => tally.open.get(id) === "running").length;
  const recorded = tally.statuses;
  const statuses = { ...recorded, running: recorded.running - lost, unknown: recorded.unknown + lost };
  const attempts = Object.values(statuses).reduce((sum, some) => sum + some);
  const shown = [...unknown.slice(-KEPT).map(({ id }) => id), ...tally.mismatchIds, ...tally.attemptIds];
  return {
    name,
    status: await (await missionStatuses(reader))(name),
    complete,
    startedAt,
    closedBy,
    owners: [...tally.owners],
    agents: [...tally.agents],
    counts: { approvals, denials, decisions, blocks, attempts, receipts },
    statuses,
    asked: [...tally.asked],
    askedMore: tally.askedMore,
    plan: planId === undefined ? undefined : await attemptView(tx, planId),
    answers: await Promise.all(tally.answers.map((event) => momentOf(reader, event))),
    attempts: await load(new Set(shown)),
    capacity: tally.usesCapacity ? await capacityOf(tx) : undefined,
  };
}

/** Gives a function from a mission's name to its entry in a list. */
export async function missionEntries(
  reader: Reader,
): Promise<(name: string) => Promise<MissionEntry | undefined>> {
  const statusOf = await missionStatuses(reader);
  return async (name) => {
    const [event] = await latestEvents(reader.tx, name, { from: NEWEST, limit: 1 });
    return event && { name, status: await statusOf(name), latest: await momentOf(reader, event) };
  };
}

export async function missionsByName(reader: Reader, from: string): Promise<Page<MissionEntry>> {
  return pageOf(
    await views.missions(reader.tx, { from, limit: LIMIT }),
    String,
    await missionEntries(reader),
  );
}

export async function recentMissions(reader: Reader): Promise<Page<MissionEntry>> {
  const { tx } = reader;
  const recent = await views.missionsSince(tx, { after: tx.nextSeq - EVENTS_PER_LOOK, limit: PAGE_SIZE });
  return pageOf(
    recent.map(({ name }) => name),
    String,
    await missionEntries(reader),
  );
}
