import { type ErasedCounts, type ErasureFilter, type ErasureRecord, SpragError } from "@sprag/core";
import { aliasOf, erasures, search, type Transaction, WHOLE_LEDGER } from "@sprag/ledger";
import { digestOfTaken, ERASURE, type ErasureClaims, FORMAT_VERSION, signToken } from "@sprag/receipts";
import type { Engine } from "../engine/engine.js";
import type { Acting } from "../engine/extensions.js";
import { GrantSelector } from "./grants.js";
import { selectNotes } from "./notes.js";
import {
  type Filter,
  type LeftRecord,
  missionsOf,
  NOTHING,
  type Selection,
  Selector,
  selectCopies,
} from "./select.js";
import { copiesOfSources } from "./sources.js";
import { sweepIndexes } from "./sweep.js";
import { type Prepared, prepare, Taker } from "./take.js";
import { Turns } from "./turns.js";

const MAX_LISTED = 100;
const NEEDS_SECRET_KEY =
  "From this erasure on, every process that decides calls on this ledger needs its secretKey (SPRAG_SECRET_KEY), in every scope. One that lacks it refuses every call.";

type Select<Place> = (acting: Acting, after: Place | undefined) => Promise<Selection<Place>>;

/** All of a page's transaction that can be worked out on a snapshot. */
interface Draft {
  readonly claims: ErasureClaims;
  readonly events: readonly Prepared[];
  /** How many keys of aliases the ledger had. */
  readonly keys: number;
}

/** How far an erasure has got. It reads history, then clears the indexes, and last rewrites a SQLite file. */
export interface ErasureProgress {
  readonly stage: "history" | "indexes" | "file";
  /** How many of the scope's events it has passed, and how many there are. */
  readonly done: number;
  readonly total: number;
  readonly taken: ErasedCounts;
}

/** What an erasure took, or with `dryRun` would take. */
export interface ErasureResult {
  /** It is false if the filter fits nothing that has not been erased already. */
  readonly matched: boolean;
  readonly taken: ErasedCounts;
  /** The first 100 of the records that fit the filter, and had to stay. */
  readonly left: readonly LeftRecord[];
  readonly leftCount: number;
  /** Set for the first erasure in a ledger that has a `secretKey`, which every worker needs from then on. */
  readonly warning?: string;
}

export interface Order {
  readonly scope: string;
  readonly filter: Filter;
  readonly reason?: string;
  readonly dryRun?: boolean;
  readonly onProgress?: (progress: ErasureProgress) => void;
  /** Runs work on one snapshot, as an owner who may erase. */
  asOwner<T>(work: (acting: Acting) => Promise<T>): Promise<T>;
}

/** One run of `erase` or `prune`. Each transaction stands by itself, so a run that was cut short is simply made again. */
export class Erasure {
  readonly #id: string;
  #progress: ErasureProgress = { stage: "history", done: 0, total: 0, taken: NOTHING };
  readonly #left: LeftRecord[] = [];
  #leftCount = 0;
  readonly #turns: Turns;
  /** The missions whose notes an erasure by target has been through. */
  readonly #notesRead = new Set<string>();

  constructor(
    private readonly engine: Engine,
    private readonly order: Order,
  ) {
    this.#id = engine.runtime.id("ers");
    this.#turns = new Turns(engine, order.scope);
  }

  async run(): Promise<ErasureResult> {
    const { engine, order } = this;
    const warning = await order.asOwner(async ({ tx }) => {
      refuseFuture(order.filter, tx.now);
      this.#progress = { ...this.#progress, total: tx.nextSeq - 1 };
      return (await erasures.wouldNeedSecretKey(tx)) ? NEEDS_SECRET_KEY : undefined;
    });
    const { localEffects } = engine.extensions;
    // Copies go first, since some are known only by what their calls say in history.
    for (const copies of [copiesOfSources, ...localEffects.map(({ copies }) => copies)])
      if (copies) await this.#takeAll(({ tx }, after) => selectCopies(tx, copies, order.filter, after));
    if (order.filter.target !== undefined) {
      const grants = new GrantSelector(order.filter.target);
      await this.#takeAll<number>(({ tx }, after) => grants.select(tx, after));
    }
    const planned = order.dryRun ? new Set<string>() : undefined;
    await this.#takeAll<number>(
      ({ tx, owners }, after) => new Selector(tx, owners, order.filter, localEffects, planned).select(after),
      (done = this.#progress.total) => this.#report({ done, total: Math.max(done, this.#progress.total) }),
    );
    if (!order.dryRun) await this.#clearUp();
    const { taken } = this.#progress;
    const tookAny = Object.values(taken).some((count) => count > 0);
    return {
      matched: tookAny || this.#leftCount > 0,
      taken,
      left: this.#left,
      leftCount: this.#leftCount,
      ...(tookAny && warning && { warning }),
    };
  }

  async #takeAll<Place>(select: Select<Place>, onPage?: (last: Place | undefined) => void): Promise<void> {
    let after: Place | undefined;
    do {
      const { left, counts, last } = await this.#takePage(select, after);
      this.#left.push(...left.slice(0, MAX_LISTED - this.#left.length));
      this.#leftCount += left.length;
      this.#progress = { ...this.#progress, taken: sum(this.#progress.taken, counts) };
      onPage?.(last);
      await this.engine.runtime.sleep(0);
      after = last;
    } while (after !== undefined);
  }

  /** A page is chosen on a snapshot, and taken in a transaction of its own. */
  async #takePage<Place>(select: Select<Place>, after: Place | undefined): Promise<Selection<Place>> {
    const { engine, order } = this;
    for (;;) {
      const { selection, isDue, draft } = await order.asOwner(async (acting) => {
        const selection = await select(acting, after);
        const isDue = selection.events.length + selection.copies.length > 0 && !order.dryRun;
        const isReady = isDue && (await erasures.hasKey(acting.tx));
        return { selection, isDue, draft: isReady && (await this.#draft(acting, selection)) };
      });
      // If this takes any, the draft's number is used up, and the page is read again.
      await this.#takeNotes(selection);
      if (!isDue || (draft && (await this.#commit(draft, selection)))) return selection;
      if (draft) continue;
      // A ledger that never erases has no key, and its calls look nothing up under one.
      await this.#signer();
      await engine.write(WHOLE_LEDGER, (tx) =>
        erasures.addKey(tx, engine.runtime.id("a") + engine.runtime.id("b")),
      );
    }
  }

  /** A mission's notes go before its first call on the target, since nothing leads to them once that is erased. */
  async #takeNotes({ events }: Selection): Promise<void> {
    const { target } = this.order.filter;
    if (target === undefined) return;
    for (const mission of missionsOf(events)) {
      if (this.#notesRead.has(mission)) continue;
      this.#notesRead.add(mission);
      await this.#takeAll<number>(({ tx }, after) => selectNotes(tx, { mission, target }, after));
    }
  }

  async #draft({ tx, owner, sign }: Acting, { events, counts }: Selection): Promise<Draft> {
    const number = ((await erasures.last(tx))?.number ?? 0) + 1;
    const seqs = (isReceipt: boolean) =>
      events.filter(({ type }) => (type === "settled") === isReceipt).map(({ seq }) => seq);
    const claims: ErasureClaims = {
      v: FORMAT_VERSION,
      ledger: this.engine.store.id,
      scope: tx.scope,
      issuedAt: tx.now,
      id: this.#id,
      number,
      filter: recordable(tx, this.order.filter),
      owner,
      reason: this.order.reason,
      counts,
      receipts: seqs(true),
      events: seqs(false),
      answer: sign({ action: "erase", number, taken: digestOfTaken(events.map(({ seq }) => seq)) }),
    };
    return { claims, events: events.map((event) => prepare(tx, event)), keys: tx.aliases.rows.length };
  }

  /** It is false if another erasure has come between, so that the page must be read again. */
  async #commit({ claims, events, keys }: Draft, { copies }: Selection): Promise<boolean> {
    // A key that is held elsewhere cannot sign inside a transaction.
    const record = await signToken(ERASURE, claims, await this.#signer());
    const { id, number, filter, owner, reason, counts, answer: signed } = claims;
    const said: ErasureRecord = { id, number, filter, owner, reason, counts };
    const seqs = events.map(({ event }) => event.seq);
    const taken = erasures.listOfSeqs(seqs);
    return this.#turns.write(async (tx) => {
      if (tx.aliases.rows.length !== keys) return false;
      if (((await erasures.last(tx))?.number ?? 0) + 1 !== number) return false;
      await erasures.add(tx, { number, taken, record, signed: signed ?? null });
      const taker = new Taker(tx, number, signed !== undefined);
      for (const event of events) await taker.take(event);
      await search.forget(tx, seqs);
      for (const erase of copies) await erase(tx);
      await tx.append(this.order.filter.mission, { type: "erased", ...said, signed });
      await erasures.noteUnfinished(tx, number);
      return true;
    });
  }

  /** Removes the copies that no event leads to, after this run or after one that was cut short. */
  async #clearUp(): Promise<void> {
    const { engine } = this;
    const { scope } = this.order;
    const number = await engine.read(scope, erasures.unfinished);
    if (number === undefined) return;
    this.#report({ stage: "indexes" });
    await sweepIndexes(engine, scope, this.#turns);
    if (engine.store.dialect.purge) this.#report({ stage: "file" });
    await engine.store.dialect.purge?.();
    await engine.write(scope, (tx) => erasures.noteFinished(tx, number));
  }

  async #signer(): Promise<ReturnType<Engine["requireSigner"]>> {
    const { engine } = this;
    await engine.read(WHOLE_LEDGER, (tx) => engine.keyring.refresh(tx));
    return engine.requireSigner();
  }

  #report(change: Partial<ErasureProgress>): void {
    this.#progress = { ...this.#progress, ...change };
    this.order.onProgress?.(this.#progress);
  }
}

function refuseFuture({ before = 0 }: Filter, now: number): void {
  if (before <= now) return;
  throw new SpragError(
    "invalid_argument",
    `before is in the future (${new Date(before).toISOString()}). Give the time up to which records may go.`,
  );
}

function recordable(tx: Transaction, { mission, target, before = 0 }: Filter): ErasureFilter {
  if (target !== undefined) return { target: aliasOf(tx, `target:${target}`) };
  return mission === undefined ? { before } : { mission };
}

function sum(left: ErasedCounts, right: ErasedCounts): ErasedCounts {
  const kinds = Object.keys(left) as (keyof ErasedCounts)[];
  return Object.fromEntries(kinds.map((kind) => [kind, left[kind] + right[kind]])) as ErasedCounts;
}
