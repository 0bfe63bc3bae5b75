import { errorText, type HistoryEvent, type Runtime, SpragError } from "@sprag/core";
import type { CompiledPolicy } from "@sprag/kernel";
import type { Opening, Store, Work } from "@sprag/ledger";
import type { Signer } from "@sprag/receipts";
import { Contest } from "./call/contest.js";
import type { LocalEffect } from "./call/local.js";
import type { Pin } from "./owner/pin.js";
import type { Keyring } from "./setup/keyring.js";
import type { FirewallOptions } from "./setup/options.js";
import type { Registry } from "./setup/registry.js";

interface Parts {
  readonly options: FirewallOptions;
  readonly runtime: Runtime;
  readonly store: Store;
  readonly ownsStore: boolean;
  readonly registry: Registry;
  readonly locals: ReadonlyMap<string, LocalEffect>;
  readonly policy: CompiledPolicy;
  readonly keyring: Keyring;
  readonly owners: Pin;
}

/** What stands behind a `Firewall`: its parts, and the transactions that every operation goes through. */
export class Engine {
  readonly runtime: Runtime;
  readonly store: Store;
  readonly registry: Registry;
  readonly locals: ReadonlyMap<string, LocalEffect>;
  readonly policy: CompiledPolicy;
  readonly keyring: Keyring;
  readonly owners: Pin;
  readonly leaseMs: number;
  readonly busyWaitMs: number;
  readonly secretKey: string | Uint8Array | undefined;
  readonly contest = new Contest();
  readonly #ownsStore: boolean;
  readonly #now: (() => number) | undefined;
  readonly #onEvent: FirewallOptions["onEvent"];
  #closing: Promise<void> | undefined;

  constructor({ options, runtime, store, ownsStore, registry, locals, policy, keyring, owners }: Parts) {
    const { now } = options;
    this.runtime = runtime;
    this.store = store;
    this.registry = registry;
    this.locals = locals;
    this.policy = policy;
    this.keyring = keyring;
    this.owners = owners;
    this.leaseMs = Math.ceil(options.leaseMs ?? 30_000);
    this.busyWaitMs = options.busyWaitMs ?? 3000;
    this.secretKey = options.secretKey;
    this.#ownsStore = ownsStore;
    this.#now = now && (() => checkedTime(now()));
    this.#onEvent = options.onEvent;
  }

  /** The key that this process may sign with now, if it has one. */
  get signer(): Signer | undefined {
    return this.keyring.signerAt(this.#now?.() ?? this.runtime.now());
  }

  get closed(): boolean {
    return this.#closing !== undefined;
  }

  async read<T, First = undefined>(scope: string, work: Work<T, First>, first?: Opening<First>): Promise<T> {
    this.#checkOpen();
    return this.store.read(scope, work, this.#now, first);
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
    return this.store.write(
      scope,
      async (tx, found: First) => ({ value: await work(tx, found), events: tx.events }),
      this.#now,
      first,
    );
  }

  async announce(events: readonly HistoryEvent[]): Promise<void> {
    if (!this.#onEvent) return;
    for (const event of events) {
      try {
        // A copy, so that a listener cannot change the call that is under way.
        await this.#onEvent(structuredClone(event));
      } catch (error) {
        // The decision is durable by now. Throwing would hide its outcome, or strand a claim.
        process.emitWarning(
          `onEvent threw for the event "${event.type}": ${errorText(error)}`,
          "SpragWarning",
        );
      }
    }
  }

  /** The signer, for a process that is about to need one. */
  requireSigner(): Signer {
    return this.keyring.require(this.#now?.() ?? this.runtime.now());
  }

  close(): Promise<void> {
    this.#closing ??= this.#ownsStore ? this.store.close() : Promise.resolve();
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
