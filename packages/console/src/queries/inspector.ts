import { checkName, type Grant } from "@sprag/core";
import { adminsOf, attentionIn, type Firewall, ledgerOf, owner, usableGrant } from "@sprag/firewall";
import { type Transaction, views } from "@sprag/ledger";
import { type AttentionView, attention } from "./attention.js";
import { type LimitInUse, limitsInUse, type OpenBreaker, openBreakers } from "./gauges.js";
import { countMine, type InboxFilter, inbox, type Waiting } from "./inbox.js";
import {
  type MissionEntry,
  type MissionView,
  missionsByName,
  missionView,
  recentMissions,
  Tallies,
} from "./mission.js";
import { bySeq, LIMIT, NEWEST, OLDEST, type Page, pageOf, seqFrom } from "./page.js";
import type { Read, Reader } from "./reader.js";
import { type DenialView, denialView, type RequestView, requestView } from "./request.js";
import { type Found, search, wordsOfQuery } from "./search.js";
import { catchUp } from "./search-index.js";
import { type AttemptView, attemptView } from "./status.js";
import { type Moment, timeline } from "./timeline.js";

/** How a scope stands. The counts stop at 100. */
export interface Summary {
  /** The `seq` of the scope's last event. */
  readonly seq: number;
  readonly now: number;
  readonly pending: number;
  /** Of the waiting requests, those that this owner may approve and has not. */
  readonly mine: number;
  /** The entries of `firewall.attention()`. */
  readonly attention: number;
  /** Who may resolve and review. Where there are none, every owner may. */
  readonly admins?: readonly string[];
}

type List<Item> = (from?: string) => Promise<Page<Item>>;

/** One owner's reads of one scope, a page at a time. None needs a policy or an effect's code. */
export interface Inspector {
  readonly read: Read;
  summary(): Promise<Summary>;
  /** Oldest first. */
  inbox(filter: InboxFilter, from?: string): Promise<Page<Waiting>>;
  request(id: string): Promise<RequestView>;
  /** It first brings the search index up to date, which no other read does. */
  search(query: string, from?: string): Promise<Page<Found>>;
  attention(kinds?: readonly string[], from?: string): Promise<Page<AttentionView>>;
  /** In order of name. `from` may be any name, or the start of one. */
  readonly missions: List<MissionEntry>;
  /** The missions of the scope's latest events. */
  recentMissions(): Promise<Page<MissionEntry>>;
  mission(name: string): Promise<MissionView>;
  /** Newest first, as are the four lists below. */
  timeline(mission: string, from?: string): Promise<Page<Moment>>;
  readonly unresolved: List<AttemptView>;
  readonly mismatches: List<AttemptView>;
  readonly denials: List<DenialView>;
  readonly grants: List<Grant>;
  readonly limits: List<LimitInUse>;
  readonly breakers: List<OpenBreaker>;
}

const MAX_COUNT = 100;

async function summaryOf(reader: Reader): Promise<Summary> {
  const { tx, owners, admins } = reader;
  const [pending, mine, entries] = await Promise.all([
    views.pending(tx, { from: OLDEST, limit: MAX_COUNT, now: tx.now }),
    countMine(reader, MAX_COUNT),
    attentionIn(tx, owners, MAX_COUNT),
  ]);
  const attention = Math.min(MAX_COUNT, entries.length);
  return { seq: tx.nextSeq - 1, now: tx.now, pending: pending.length, mine, attention, admins };
}

/** Gives one item of a list, unless it has left the list or the ledger's signed owners have not signed it. */
type Load<Item> = (reader: Reader, id: string) => Promise<Item | undefined>;

const grant: Load<Grant> = ({ tx, owners }, id) => usableGrant(owners, id, tx.now);
const attempt: Load<AttemptView> = ({ tx }, id) => attemptView(tx, id);
const denial: Load<DenialView> = async (reader, id) => {
  const found = await reader.owners.denial(id);
  return found && denialView(reader, found);
};

const named = (label: string, name: string) => checkName("The", label, name);

/**
 * Gives a function from a scope and an owner to an inspector. Keep it: it remembers how far each mission has been counted.
 *
 * @example
 * const { items, next } = await inspectors(firewall)("default", "ana").inbox({ mine: true });
 */
export function inspectors(firewall: Firewall): (scope: string, viewer: string) => Inspector {
  const ledger = ledgerOf(firewall);
  const tallies = new Tallies();

  return (scope, viewer) => {
    named("scope", scope);
    const read: Read = (work) =>
      ledger.read(scope, async (tx, owners) =>
        work({ tx, owners, viewer, admins: await adminsOf(firewall, tx) }),
      );
    const newestFirst =
      <Item>(
        select: (
          tx: Transaction,
          range: views.Range & { now: number },
        ) => Promise<readonly { id: string; seq: number }[]>,
        load: Load<Item>,
      ): List<Item> =>
      (cursor) =>
        read(async (reader) => {
          const { tx } = reader;
          const rows = await select(tx, { from: seqFrom(cursor, NEWEST), limit: LIMIT, now: tx.now });
          return pageOf(rows, bySeq, ({ id }) => load(reader, id));
        });

    return {
      read,
      summary: () => read(summaryOf),
      inbox: (filter, from) => inbox(read, owner(firewall, viewer, { scope }), filter, from),
      request: (id) => read((reader) => requestView(reader, named("id", id))),
      async search(query, from) {
        const words = wordsOfQuery(query);
        if (words.length > 0) await catchUp(ledger, scope);
        return search(read, words, from);
      },
      attention: (kinds, from) => read((reader) => attention(reader, kinds, from)),
      missions: (from) => read((reader) => missionsByName(reader, from ? named("from", from) : "")),
      recentMissions: () => read(recentMissions),
      mission: (name) => read((reader) => missionView(reader, tallies, named("mission", name))),
      timeline: (mission, from) => read((reader) => timeline(reader, named("mission", mission), from)),
      unresolved: newestFirst(views.unresolved, attempt),
      mismatches: newestFirst(views.mismatches, attempt),
      denials: newestFirst(views.denials, denial),
      grants: newestFirst(views.grants, grant),
      limits: (from) => read(({ tx }) => limitsInUse(tx, from)),
      breakers: (from) => read(({ tx }) => openBreakers(tx, from)),
    };
  };
}
