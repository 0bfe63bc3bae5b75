import {
  A_FLAG,
  A_NAME,
  A_TEXT,
  ANYTHING,
  checkName,
  checkOptions,
  type HistoryEvent,
  type Outcome,
  type Requirement,
  type Runtime,
  SpragError,
} from "@sprag/core";
import type { Portfolio } from "@sprag/kernel";
import { history, meta, receipts, WHOLE_LEDGER } from "@sprag/ledger";
import {
  type ConsistencyProof,
  type InclusionProof,
  type Jwks,
  jwksOf,
  type PublicJwk,
} from "@sprag/receipts";
import { withdraw } from "./actions/answers.js";
import { type AttentionEntry, attention } from "./actions/attention.js";
import { ApprovedCalls, checkRunApproved, type RunApprovedOptions } from "./actions/run-approved.js";
import { type Context, DEFAULT_NAME, fullContext } from "./call/context.js";
import { signedReceipt, signOutstanding } from "./call/receipt.js";
import { type Reconciled, reconcile } from "./call/recover.js";
import { type RecordedSource, recordSource } from "./call/told.js";
import { recordAllDue } from "./engine/deadlines.js";
import type { Engine } from "./engine/engine.js";
import type { Extensions, LedgerAccess } from "./engine/extensions.js";
import type { FirewallOptions } from "./engine/options.js";
import { startEngine } from "./engine/start.js";
import { type Stat, statsOf } from "./stats.js";

export interface ScopeFilter {
  /** It is `"default"` unless set. */
  readonly scope?: string;
}

export interface ScopesFilter extends ScopeFilter {
  /** Covers every scope. */
  readonly allScopes?: boolean;
}

export interface MissionFilter extends ScopeFilter {
  /** Every mission unless set. */
  readonly mission?: string;
}

/** An open firewall. Pass it to `governed`, `evaluate`, `authorize`, `commit` and `owner`. */
export interface Firewall {
  /** Pass it to `openFirewall` later to refuse any other ledger. */
  readonly ledgerId: string;
  /** A scope's events, oldest first. `after` is the `seq` of the last one that you have. */
  history(filter?: MissionFilter & { readonly after?: number }): AsyncIterable<HistoryEvent>;
  /** A scope's receipts as compact JWS, oldest first, without those that have been erased. */
  receipts(filter?: MissionFilter): AsyncIterable<string>;
  /** Every key that has signed for this ledger, as a JWKS with each key's validity and revocation. */
  publicKeys(): Promise<Jwks<PublicJwk>>;
  /** A signed Merkle root over a scope's receipts so far, as a compact JWS. Give it to someone else to keep. */
  checkpoint(filter?: ScopeFilter): Promise<string>;
  /** For `verifyInclusion`. It throws `not_found` unless the checkpoint covers the receipt. */
  proveInclusion(receipt: string, checkpoint: string): Promise<InclusionProof>;
  /** For `verifyConsistency`. It throws `bad_proof` if this ledger no longer has what either checkpoint covers. */
  proveConsistency(older: string, newer: string): Promise<ConsistencyProof>;
  /** Records an agent's recommendation. It never authorizes anything. */
  note(text: string, context?: Context): Promise<void>;
  /**
   * Records something that a mission was told, for the policy's `origins` and `seen`. The source is `"user"`, a tool's
   * name or any other. It earns no credit for what it echoes from `args`. Await it before the model sees `content`.
   *
   * @example
   * await firewall.saw("user", message, { mission });
   * await firewall.saw("get_contacts", result, { mission }, { args });
   *
   * @throws SpragError `invalid_argument`, `invalid_context` or `store_unavailable`.
   */
  saw(
    source: string,
    content: unknown,
    context?: Context,
    options?: { readonly args?: unknown; readonly server?: string },
  ): Promise<RecordedSource>;
  /**
   * Reads the target of each attempt that is `unknown` or has lost its worker, in one scope or in all, and signs the
   * receipts that a process with no key has left. It also records the requests that have escalated, expired or
   * lapsed. It runs no tool.
   */
  reconcile(filter?: { readonly scope?: string }): Promise<Reconciled[]>;
  /**
   * Takes back a request that is moot, and any approval or amendment of it that has not been used.
   *
   * @throws SpragError `request_closed` or `not_found`.
   */
  withdraw(requestId: string, filter?: ScopeFilter): Promise<void>;
  /**
   * Makes every approved call that nobody has made, once. Any number of workers may run it. With `signal` it goes on
   * until that aborts, and then gives its latest 1,000 outcomes.
   *
   * @example
   * await firewall.runApproved({ tools, signal, onOutcome: (outcome, { mission }) => tell(mission, toToolResult(outcome)) });
   *
   * @throws SpragError `invalid_argument`. Without `signal`, it also throws the first error, once it has tried every call.
   */
  runApproved(options: RunApprovedOptions): Promise<Outcome[]>;
  /** What a person must look at, oldest first. An entry stays until it is settled, or an owner has reviewed it. */
  attention(filter?: ScopesFilter): Promise<AttentionEntry[]>;
  /** The accepted obligations, their use of each resource, and what is over. */
  portfolio(filter?: ScopeFilter): Promise<Portfolio>;
  /** How often each rule, limit, breaker and state has blocked, and how often the mission then recovered. */
  stats(filter?: ScopeFilter): Promise<Stat[]>;
  /** Await your calls first. One that is still running cannot settle, and is recovered later like any lost attempt. */
  close(): Promise<void>;
}

const PAGE_SIZE = 200;
const A_SEQ: Requirement = [
  "the seq of an event",
  (value) => Number.isSafeInteger(value) && Number(value) >= 0,
];
/** The key of a firewall's engine. Only this package has it, and the packages above go through `extension.ts`. */
const ENGINE = Symbol("sprag.engine");

export function engineOf(firewall: Firewall): Engine {
  const engine: Engine | undefined = Object(firewall)[ENGINE];
  if (engine) return engine;
  const hint = firewall instanceof Promise ? "Await openFirewall first." : "Pass what openFirewall gave.";
  throw new SpragError("invalid_argument", `This is not a firewall. ${hint}`);
}

export function accessTo(engine: Engine): LedgerAccess {
  const { keyHome } = engine.store;
  return {
    read: (scope, work) => engine.read(scope, async (tx) => work(tx, await engine.owners.recordsIn(tx))),
    write: (scope, work) => engine.write(scope, async (tx) => work(tx, await engine.owners.recordsIn(tx))),
    recordDue: (scope) => recordAllDue(engine, scope),
    id: engine.store.id,
    receipt: (scope, stored) => signedReceipt(engine, scope, stored),
    receiptIfSignable: async (scope, stored) =>
      stored && stored.erased_by === null && (stored.signature !== null || engine.signer)
        ? signedReceipt(engine, scope, stored)
        : undefined,
    breathe: () => engine.runtime.sleep(0),
    newId: (prefix) => engine.runtime.id(prefix),
    async signer() {
      // A process that makes no calls would otherwise never learn that its key was rotated or revoked.
      await engine.read(WHOLE_LEDGER, (tx) => engine.keyring.refresh(tx));
      return engine.requireSigner();
    },
    keyFile: typeof keyHome === "object" ? keyHome.file : undefined,
  };
}

/** Opens a firewall with what the packages above plug into it. A simulation passes its own time, timers and ids. */
export async function openFirewallWith(
  extensions: Extensions,
  runtime: Runtime,
  options: FirewallOptions,
): Promise<Firewall> {
  const engine = await startEngine(options, runtime, extensions);
  const { audit, obligations } = extensions;
  const ledger = accessTo(engine);
  const scopeOf = (label: string, filter: ScopeFilter, others: Record<string, Requirement> = {}) => {
    checkOptions(`firewall.${label}`, filter, { scope: A_NAME, ...others });
    return filter.scope ?? DEFAULT_NAME;
  };

  const firewall: Firewall = {
    ledgerId: engine.store.id,

    async *history(filter = {}) {
      const scope = scopeOf("history", filter, { mission: A_NAME, after: A_SEQ });
      yield* paged<HistoryEvent>((last) =>
        engine.read(scope, (tx) =>
          history.page(tx, {
            mission: filter.mission,
            after: last?.seq ?? filter.after ?? 0,
            limit: PAGE_SIZE,
          }),
        ),
      );
    },

    async *receipts(filter = {}) {
      const scope = scopeOf("receipts", filter, { mission: A_NAME });
      const stored = paged<receipts.StoredReceipt>((after) =>
        engine.read(scope, (tx) => receipts.page(tx, { mission: filter.mission, after, limit: PAGE_SIZE })),
      );
      for await (const receipt of stored)
        if (receipt.erased_by === null) yield signedReceipt(engine, scope, receipt);
    },

    publicKeys: async () => jwksOf(await engine.read(WHOLE_LEDGER, (tx) => meta.publicKeys<PublicJwk>(tx))),

    checkpoint: async (filter = {}) =>
      (await audit.signCheckpoint(ledger, scopeOf("checkpoint", filter))).jws,
    proveInclusion: (receipt, checkpoint) => audit.proveInclusion(ledger, receipt, checkpoint),
    proveConsistency: (older, newer) => audit.proveConsistency(ledger, older, newer),

    async note(text, context) {
      checkOptions("firewall.note", { text }, { text: A_TEXT }, ["text"]);
      const { scope, mission, actor } = fullContext(context);
      await engine.write(scope, (tx) => tx.append(mission, { type: "noted", text, actor }));
    },

    async saw(name, content, context, options = {}) {
      checkName("firewall.saw", "source", name);
      checkOptions("firewall.saw", options, { args: ANYTHING, server: A_NAME });
      if (typeof Object(content).then === "function")
        throw new SpragError(
          "invalid_argument",
          "firewall.saw was given a promise. Await the content first.",
        );
      const { scope, mission } = fullContext(context);
      return recordSource(engine, { scope, mission, name, content, ...options });
    },

    async reconcile(filter = {}) {
      scopeOf("reconcile", filter);
      await signOutstanding(engine, filter.scope);
      await recordAllDue(engine, filter.scope);
      return reconcile(engine, filter.scope);
    },

    async withdraw(id, filter = {}) {
      checkName("firewall.withdraw", "id", id);
      await engine.write(scopeOf("withdraw", filter), (tx) => withdraw(tx, id));
    },

    async runApproved(options) {
      const tools = checkRunApproved(firewall, options);
      return new ApprovedCalls(engine, tools, onlyScopeOf("firewall.runApproved", options), options).run();
    },

    async attention(filter = {}) {
      scopeOf("attention", filter, { allScopes: A_FLAG });
      return attention(engine, onlyScopeOf("firewall.attention", filter));
    },

    portfolio: async (filter = {}) => engine.read(scopeOf("portfolio", filter), obligations.portfolio),
    stats: async (filter = {}) => statsOf(engine, scopeOf("stats", filter)),
    close: () => engine.close(),
  };
  return Object.defineProperty(firewall, ENGINE, { value: engine });
}

/** The one scope that a filter covers, or `undefined` for all. @throws SpragError `invalid_argument` */
export function onlyScopeOf(label: string, { scope, allScopes }: ScopesFilter): string | undefined {
  if (allScopes && scope !== undefined)
    throw new SpragError("invalid_argument", `${label} takes scope or allScopes, and not both.`);
  return allScopes ? undefined : (scope ?? DEFAULT_NAME);
}

/** Each page is its own transaction, so that none stays open while the caller works. */
async function* paged<Item>(
  load: (last: Item | undefined) => Promise<readonly Item[]>,
): AsyncGenerator<Item> {
  for (let last: Item | undefined, full = true; full; ) {
    const page = await load(last);
    yield* page;
    last = page.at(-1);
    full = page.length === PAGE_SIZE;
  }
}
