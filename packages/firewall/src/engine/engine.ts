import { errorText, type HistoryEvent, type Runtime, SpragError, withinTime } from "@sprag/core";
import type { Registry } from "@sprag/effects";
import type { CompiledPolicy } from "@sprag/kernel";
import type { Opening, Store, Work } from "@sprag/ledger";
import type { Signer } from "@sprag/receipts";
import type { Keyring } from "../keys/keyring.js";
import type { PinnedOwners } from "../owners/pin.js";
import { endWhatHadExpired, hasSteppedBack } from "./clock.js";
import type { Extensions } from "./extensions.js";
import type { FirewallOptions } from "./options.js";
import { OwnFiles } from "./own-files.js";
import type { Sources } from "./sources.js";
import { TargetQueue } from "./target-queue.js";
import type { Watcher } from "./watch.js";

/** What stands behind a `Firewall`: its parts, and the transactions that every operation goes through. */
export class Engine {
  readonly leaseMs: number;
  readonly busyWaitMs: number;
  readonly readTimeoutMs: number;
  readonly queue: TargetQueue;
  readonly ownFiles: OwnFiles;
  /** Told of each step of a call, for telemetry. */
  watcher: Watcher | undefined;
  /** Absent where the policy has no use for them. */
  sources: Sources | undefined;
  /** The ledger has had attempts open when their effects' definitions changed. */
  hasRestatedAttempts = false;
  /** The host's own clock, in place of the store's. */
  readonly clock: (() => number) | undefined;
  #closing: Promise<void> | undefined;

  constructor(
    readonly options: FirewallOptions,
    readonly runtime: Runtime,
    readonly store: Store,
    readonly registry: Registry,
    readonly extensions: Extensions,
    readonly policy: CompiledPolicy,
    readonly keyring: Keyring,
    readonly owners: PinnedOwners,
  ) {
    const { now } = options;
    this.leaseMs = Math.ceil(options.leaseMs ?? 30_000);
    this.busyWaitMs = options.busyWaitMs ?? 3000;
    this.readTimeoutMs = options.readTimeoutMs ?? 10_000;
    this.ownFiles = new OwnFiles(store, policy);
    this.queue = new TargetQueue(runtime);
    this.clock = now && (() => checkedTime(now()));
  }

  /** The time outside a transaction, which has its own. */
  now(): number {
    return this.clock?.() ?? this.runtime.now();
  }

  /** The key that this process may sign with now, if it has one. */
  get signer(): Signer | undefined {
    return this.keyring.signerAt(this.now());
  }

  get closed(): boolean {
    return this.#closing !== undefined;
  }

  async read<T, First = undefined>(scope: string, work: Work<T, First>, first?: Opening<First>): Promise<T> {
    this.#checkOpen();
    return this.store.read(scope, work, this.clock, first);
  }

  /** Commits `work`, and then tells the host of its events. */
  async write<T, First = undefined>(scope: string, work: Work<T, First>, first?: Opening<First>): Promise<T> {
    const { value, events } = await this.commit(scope, work, first);
    await this.announce(events);
    return value;
  }

  /** Commits `work`, and leaves it to the caller to announce the events. */
  async commit<T, First = undefined>(
    scope: string,
    work: Work<T, First>,
    first?: Opening<First>,
  ): Promise<{ value: T; events: readonly HistoryEvent[] }> {
    this.#checkOpen();
    const withEvents: Work<{ value: T; events: readonly HistoryEvent[] }, First> = async (tx, found) => {
      if (hasSteppedBack(tx)) await endWhatHadExpired(tx);
      return { value: await work(tx, found), events: tx.events };
    };
    return this.store.write(scope, withEvents, this.clock, first);
  }

  /** Once `signal` has aborted, the host is still told, and is no longer waited for. */
  async announce(events: readonly HistoryEvent[], signal?: AbortSignal): Promise<void> {
    const { onEvent, onEventTimeoutMs: ms = 5000 } = this.options;
    if (!onEvent) return;
    for (const event of events) {
      try {
        // A copy, so that a listener cannot change the call that is under way.
        await withinTime(this.runtime, onEvent(structuredClone(event)), { ms, signal }, (aborted) => {
          if (!aborted) throw new Error(`It had not finished after ${ms} ms.`);
        });
      } catch (error) {
        // The decision is durable by now. Throwing would hide its outcome, or strand a claim.
        process.emitWarning(
          `onEvent threw or was late for the event "${event.type}": ${errorText(error)}`,
          "SpragWarning",
        );
      }
    }
  }

  /** The signer, for a process that is about to need one. */
  requireSigner(): Signer {
    return this.keyring.require(this.now());
  }

  close(): Promise<void> {
    this.#closing ??= typeof this.options.store === "string" ? this.store.close() : Promise.resolve();
    return this.#closing;
  }

  #checkOpen(): void {
    if (this.closed) throw new SpragError("firewall_closed", "The firewall is closed. Open another.");
  }
}

function checkedTime(ms: unknown): number {
  if (typeof ms === "number" && Number.isFinite(ms)) return Math.floor(ms);
  throw new SpragError(
    "invalid_argument",
    `now() must return a number of milliseconds, and returned ${String(ms)}.`,
  );
}
