import { copyFileSync, rmSync } from "node:fs";
import { SpragError, systemRuntime } from "@sprag/core";
import { type Connection, type Dialect, SqliteDialect, Store, UnconfirmedCommit } from "@sprag/ledger";
import Sqlite from "better-sqlite3";
import { LEASE_MS, type PolicyVariant } from "./catalogue.js";
import type { Features } from "./features.js";
import type { Process } from "./process.js";
import type { World } from "./world.js";

/** An empty ledger to copy, since migrating one costs more than a whole history. */
export async function createTemplate(path: string): Promise<void> {
  const runtime = { ...systemRuntime, id: () => "ldg_simulated" };
  const store = await Store.open(new SqliteDialect(path, true, runtime), { runtime, create: true });
  await store.close();
}

export class InjectedFailure extends SpragError {
  constructor() {
    super("store_unavailable", "The simulated store failed.");
  }
}

/** What a store throws when the work has ended, and it cannot tell whether the commit has landed. */
const unconfirmed = (result) => new UnconfirmedCommit(new InjectedFailure(), result);

export const isInjected = (error) =>
  (error instanceof UnconfirmedCommit ? error.cause : error) instanceof InjectedFailure;

type Work<T> = (connection: Connection) => Promise<T>;

/** In a crowd, transactions are asked for only at multiples of this time, so that they meet. */
const BEAT_MS = 8;

/** A real SQLite file. Each machine has a connection of its own, so the locks and snapshots are SQLite's. */
export class Database {
  readonly #path: string;
  readonly #observer: Sqlite.Database;
  readonly #newEvents: Sqlite.Statement;
  readonly #connections = new Map<string, SqliteDialect>();
  /** For each machine, the writes whose work is done and whose commit is still to come. */
  readonly #uncommitted = new Map<string, Set<unknown>>();
  #lastRow = 0;
  #downUntil = 0;

  /** `onEvent` sees each event as soon as it is durable, whether or not its writer lives to hear of that. */
  constructor(
    private readonly world: World,
    template: string,
    private readonly features: Features,
    private readonly onEvent: (event: object) => void,
  ) {
    this.#path = `${template}.copy`;
    copyFileSync(template, this.#path);
    this.#observer = new Sqlite(this.#path, { timeout: 0 });
    this.#observer.pragma("synchronous = off");
    this.#newEvents = this.#observer.prepare("select rowid, * from events where rowid > ? order by rowid");
  }

  /** The real dialect, with faults before, inside and after each transaction. Its events name `writer` as their policy. */
  dialectFor(process: Process, writer: PolicyVariant): Dialect {
    const real = this.#connection(process.name);
    const faulty: Partial<Dialect> = {
      read: (work) => this.#transact(process, "read", (inner) => real.read(inner), work),
      write: (scope, work) =>
        this.#transact(process, "write", (inner) => real.write(scope, inner), work, writer),
      // The template is set up already. Processes crash here and the power stays on, so nothing needs a sync.
      adopt: async () => {},
      close: async () => {},
      // A rewrite of the file runs in a real thread, which a simulated clock cannot order.
      purge: async () => {},
    };
    return new Proxy(real, {
      get(_, name) {
        const member = Reflect.get(faulty, name) ?? Reflect.get(real, name);
        return typeof member === "function" ? member.bind(real) : member;
      },
    });
  }

  /** Writes to the file as somebody outside the firewall would. It returns false while another writer has the lock. */
  tamper(work: (sql: Sqlite.Database) => boolean): boolean {
    try {
      return this.#observer.transaction(work).immediate(this.#observer);
    } catch (error) {
      if (error.code === "SQLITE_BUSY") return false;
      throw error;
    }
  }

  bytes(): Buffer {
    return this.#observer.serialize();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#connections.values()].map((connection) => connection.close()));
    this.#observer.close();
    rmSync(this.#path);
  }

  #connection(machine: string): SqliteDialect {
    const { world } = this;
    let connection = this.#connections.get(machine);
    if (!connection) {
      connection = new SqliteDialect(this.#path, false, {
        ...systemRuntime,
        now: () => world.now,
        elapsed: () => world.now,
        // A timer may always fire late. These do, because each try at a held lock costs real time.
        sleep: (ms) => world.sleep(ms * 5),
        random: () => world.random.next(),
      });
      connection.query("pragma synchronous = off");
      this.#connections.set(machine, connection);
    }
    return connection;
  }

  async #transact<T>(
    process: Process,
    kind: "read" | "write",
    transact: (work: Work<T>) => Promise<T>,
    work: Work<T>,
    writer?: PolicyVariant,
  ): Promise<T> {
    const { world } = this;
    const { name } = process;
    const uncommitted = this.#uncommitted.get(name) ?? new Set();
    this.#uncommitted.set(name, uncommitted);
    await process.step(
      `before a ${kind}`,
      this.features.crowds ? BEAT_MS - (world.now % BEAT_MS) : undefined,
    );
    if (world.strikes("store_outage", name)) this.#downUntil = world.now + world.random.between(50, 1500);
    if (world.faulty && world.now < this.#downUntil) throw new InjectedFailure();

    try {
      return await new Promise<T>((resolve, reject) => {
        transact(async (connection) => {
          const result = await work(this.#intercepted(process, connection));
          await this.#inside(process);
          if (kind === "write" && world.strikes("lost_commit", name)) throw unconfirmed(result);
          if (kind === "write" && world.strikes("late_commit", name)) {
            reject(unconfirmed(result));
            await world.sleep(world.random.between(1, LEASE_MS / 3));
          }
          if (kind === "write") uncommitted.add(work);
          return result;
        }).then(
          (result) => {
            if (kind === "read") return resolve(result);
            if (uncommitted.size > 1) world.count("together.commits");
            uncommitted.clear();
            this.#observe(writer);
            return world.strikes("lost_commit_reply", name) ? reject(unconfirmed(result)) : resolve(result);
          },
          (error) => {
            uncommitted.delete(work);
            const own = error?.code === "store_unavailable" && !isInjected(error);
            world.check(!own, "isolation", `a transaction failed with no fault: ${error?.cause ?? error}`);
            reject(error);
          },
        );
      });
    } finally {
      await process.step(`after a ${kind}`);
    }
  }

  #intercepted(process: Process, connection: Connection): Connection {
    // Once one query has been held up or has failed, those sent after it must not overtake it.
    let last: Promise<readonly unknown[]> | undefined;
    const send = (text: string, parameters) => {
      const held = this.#inside(process);
      return held ? held.then(() => connection.query(text, parameters)) : connection.query(text, parameters);
    };
    return {
      query: (text, parameters) => {
        for (const value of parameters)
          if (typeof value === "string") this.world.checkNoSecret(value, "a query");
        const rows = last ? last.then(() => send(text, parameters)) : send(text, parameters);
        if (rows instanceof Promise) last = rows;
        return rows;
      },
    };
  }

  /** The faults of one await inside a transaction. A pause there keeps the lock, and a crash rolls back. */
  #inside(process: Process): Promise<void> | undefined {
    const { world } = this;
    if (process.alive && world.strikes("crash_in_transaction", process.name)) process.crash();
    if (!process.alive || world.strikes("store_error", process.name))
      return Promise.reject(new InjectedFailure());
    if (world.strikes("pause_in_transaction", process.name)) process.pause();
    if (!process.paused && !world.random.chance(0.02)) return undefined;
    return process.outlast(world.random.between(0, 4)).then(() => {
      if (!process.alive) throw new InjectedFailure();
    });
  }

  #observe(writer: PolicyVariant): void {
    for (const { rowid, scope, seq, at, mission, body } of this.#newEvents.all(this.#lastRow)) {
      this.#lastRow = rowid;
      const event = JSON.parse(body);
      const taken = event.type === "erased" ? this.#takenBy(scope, event.number) : undefined;
      this.onEvent({ ...event, scope, seq, at, mission, writer, taken });
    }
  }

  #takenBy(scope: string, number: number): unknown[] {
    return this.#observer
      .prepare("select seq from events where scope = ? and erased_by = ?")
      .pluck()
      .all(scope, number);
  }
}
