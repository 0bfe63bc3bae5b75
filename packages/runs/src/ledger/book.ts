import { type BlockedOutcome, clip, SpragError } from "@sprag/core";
import {
  type Context,
  type Firewall,
  fullContext,
  type LedgerAccess,
  ledgerOf,
  runWith,
} from "@sprag/firewall";
import { outbox, requests, runs, type Transaction } from "@sprag/ledger";
import { contextOf, Outbox } from "./outbox.js";
import { isUndecided, paramsFor, promotion, withdrawRequest } from "./promotion.js";
import {
  type DeferredCall,
  type Mark,
  markOf,
  type Publication,
  type RootRecord,
  type RunDelivery,
  type RunFinding,
  type RunRecord,
  rootIn,
  runIn,
  type State,
} from "./records.js";
import { abandoned, barToRepair, expire, type Retention } from "./retention.js";
import { type Run, showRuns } from "./view.js";

/** What is known of a run when it begins. */
export type Opening = Pick<
  RunRecord,
  "contract" | "start" | "rollbackTo" | "imported" | "project" | "isolation"
>;

export type RunContext = Pick<Context, "mission" | "actor" | "facts">;

/** What was found of a candidate. Any evidence keeps it from promotion. */
export type Sealing = Pick<RunRecord, "changes" | "evidence" | "deferred" | "publication" | "ignored"> & {
  readonly sealed: State;
};

interface RepairTerms {
  readonly contract: RunRecord["contract"];
  readonly maxRepairs: number;
}

/** A decision is tried again only when another run was promoted under it. */
const MAX_TRIES = 100;

const UNSTARTED = { changes: { files: 0, bytes: 0, listed: [] }, evidence: [], deferred: [], repairs: 0 };

function findingsOf({ reasons }: BlockedOutcome): RunFinding[] {
  return reasons.slice(0, 50).map(({ code, name, message }) => ({
    code: "policy",
    check: name ?? code,
    message: clip(message, 2000),
  }));
}

/** The ledger's side of one root folder. It does no other I/O: `sprag/runs` looks after the files. */
export class RunBook {
  readonly #ledger: LedgerAccess;
  readonly #outbox: Outbox;
  readonly id: string;

  /** `identify` gives the root's id. It is called last, so that bad tools make no folder. */
  constructor(
    private readonly firewall: Firewall,
    readonly scope: string,
    tools: readonly object[] | undefined,
    identify: (ledgerId: string) => string,
  ) {
    this.#ledger = ledgerOf(firewall);
    this.#outbox = new Outbox(firewall, scope, tools ?? []);
    this.id = identify(firewall.ledgerId);
  }

  /** A SQLite ledger's files. To read one as a plain file would drop this process's locks on it, or leak the key. */
  get ledgerFiles(): string[] {
    const { keyFile } = this.#ledger;
    if (keyFile === undefined) return [];
    const database = keyFile.replace(/\.key$/, "");
    return [keyFile, database, `${database}-wal`, `${database}-shm`];
  }

  /** `undefined` until `found` has been called. */
  find(): Promise<RootRecord | undefined> {
    return this.#read((tx) => runs.root<RootRecord>(tx, this.id));
  }

  /** Makes `origin` version 0, unless another process was first. */
  found(kinds: RootRecord["kinds"], origin: State): Promise<RootRecord> {
    return this.#write(async (tx) => {
      if (!(await runs.root(tx, this.id)))
        await runs.saveRoot(tx, { id: this.id, kinds, origin, ...origin, version: 0 });
      return rootIn(tx, this.id);
    });
  }

  root(): Promise<RootRecord> {
    return this.#read((tx) => rootIn(tx, this.id));
  }

  record(id: string): Promise<RunRecord> {
    return this.#read((tx) => runIn(tx, this.id, id));
  }

  async show(id: string): Promise<Run> {
    const [run] = await showRuns(this.#ledger, this.scope, async (tx) => [await runIn(tx, this.id, id)]);
    return run as Run;
  }

  /** Every version that is still kept. */
  versions(): Promise<Map<number, State>> {
    return this.#read(async (tx) => {
      const root = await rootIn(tx, this.id);
      const found = new Map([[0, root.origin]]).set(root.version, root);
      for (const { version, sealed } of await runs.kept<RunRecord>(tx, this.id))
        if (version !== undefined && sealed) found.set(version, sealed);
      return found;
    });
  }

  /** Opens a run on the canonical version that `base` showed. */
  async begin(base: RootRecord, opening: Opening, context: RunContext): Promise<RunRecord> {
    // It is checked before the work, which could otherwise never be decided.
    await this.#ledger.signer();
    return this.#write((tx) => this.#add(tx, { ...opening, base: markOf(base) }, context));
  }

  /** A run that may be repaired under these terms. @throws SpragError `repair_refused` or `not_found` */
  repairable(id: string, terms: RepairTerms): Promise<RunRecord> {
    return this.#read((tx) => this.#repairable(tx, id, terms));
  }

  /** Opens a repair of a run, and counts it. @throws SpragError `repair_refused` or `not_found` */
  async beginRepair(
    id: string,
    base: RootRecord,
    { maxRepairs, ...opening }: Opening & RepairTerms,
    context: RunContext,
  ): Promise<RunRecord> {
    await this.#ledger.signer();
    return this.#write(async (tx) => {
      const parent = await this.#repairable(tx, id, { ...opening, maxRepairs });
      const first = await runIn(tx, this.id, parent.first ?? id);
      await runs.save(tx, { ...first, repairs: first.repairs + 1 });
      return this.#add(tx, { ...opening, base: markOf(base), parent: id, first: first.id }, context);
    });
  }

  validate(run: RunRecord, tool: object | string, args: unknown): DeferredCall {
    return this.#outbox.validate(run, tool, args);
  }

  /** Records a candidate whose files are already durable. */
  seal(id: string, sealing: Sealing): Promise<void> {
    // The arguments of calls that will never be made are not stored: they may be why it failed.
    const deferred = sealing.evidence.length === 0 ? sealing.deferred : [];
    return this.#amend(id, (run) => ({ ...run, ...sealing, deferred }));
  }

  /** Records a run as it is once merged with `base`. An owner's answer was about something else, and no longer counts. */
  rebase(
    id: string,
    base: Mark,
    merged: Pick<RunRecord, "start"> & Omit<Sealing, "deferred">,
  ): Promise<void> {
    return this.#write(async (tx) => {
      const run = await runIn(tx, this.id, id);
      if (!isUndecided(run)) return;
      await withdrawRequest(tx, run);
      await runs.save(tx, {
        ...run,
        ...merged,
        base: markOf(base),
        began: run.began ?? run.base,
        requestId: undefined,
      });
    });
  }

  /** Adds reasons why an undecided run cannot be promoted. */
  object(id: string, evidence: readonly RunFinding[]): Promise<void> {
    return this.#amend(id, (run) => ({ ...run, evidence: [...run.evidence, ...evidence] }));
  }

  /** Takes a sealed run through the firewall, to its receipt or to a request. */
  async decide(id: string): Promise<void> {
    let refused: { readonly outcome: BlockedOutcome; readonly version: number } | undefined;
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      const { run, params } = await this.#read(async (tx) => {
        const run = await runIn(tx, this.id, id);
        return { run, params: await paramsFor(tx, run) };
      });
      if (!isUndecided(run)) return;
      // Unless canonical state moved under it, the refusal was the policy's own.
      if (refused?.version === params.before.version && params.disposition === "promoted") {
        await this.object(id, findingsOf(refused.outcome));
        continue;
      }
      const context = contextOf(this.scope, run);
      const call = { effect: promotion(params), tool: "sprag.run", args: { run: id }, context };
      const outcome = await runWith(this.firewall, call, undefined, { askedIn: run.requestId });
      if (outcome.status === "pending") {
        const requestId = outcome.request.id;
        return this.#amend(id, (sealed) => ({ ...sealed, disposition: "pending", requestId }));
      }
      if (outcome.status !== "blocked") continue;
      // An outdated worker leaves a run that has waited for an owner to a current one.
      if (run.disposition === "pending" && outcome.reasons.some(({ moved }) => moved?.includes("policy")))
        return;
      refused = { outcome, version: params.before.version };
    }
    const cause = refused?.outcome.reasons[0]?.message ?? "Its root is too busy.";
    throw new SpragError("not_completed", `The run ${id} was not decided, and changed nothing. ${cause}`);
  }

  /** The pending runs that no longer wait for an owner. One is `isRefused` unless it was approved, or has yet to ask. */
  answered(): Promise<{ readonly id: string; readonly isRefused: boolean }[]> {
    return this.#read(async (tx) => {
      const ready = [];
      for (const run of await runs.kept<RunRecord>(tx, this.id)) {
        if (run.disposition !== "pending") continue;
        const { status = "approved" } = (await requests.get(tx, run.requestId ?? "")) ?? {};
        if (status !== "pending")
          ready.push({ id: run.id, number: run.number, isRefused: status !== "approved" });
      }
      return ready.sort((a, b) => a.number - b.number);
    });
  }

  async pendingImports(): Promise<RunRecord[]> {
    return (await this.#kept()).filter(({ disposition, imported }) => imported && disposition === "pending");
  }

  /** The promoted runs that have no branch. */
  async unbranched(): Promise<RunRecord[]> {
    return (await this.#kept()).filter(
      (run) => run.disposition === "promoted" && !run.imported && !run.branch,
    );
  }

  branched(id: string, branch: string): Promise<void> {
    return this.#write(async (tx) => runs.save(tx, { ...(await runIn(tx, this.id, id)), branch }));
  }

  /** Records how far a run has been published. One that was overtaken makes none of its calls. */
  published(id: string, publication: Publication): Promise<void> {
    return this.#write(async (tx) => {
      const run = await runIn(tx, this.id, id);
      if (run.publication?.status !== "due") return;
      await runs.save(tx, { ...run, publication });
      if (publication.status !== "overtaken") return;
      for (const { call } of await outbox.ofRun<RunDelivery>(tx, id))
        await outbox.save(tx, run, { ...call, status: "cancelled", message: publication.message }, false);
    });
  }

  /** The promoted runs that have a call due, oldest first. */
  undelivered(): Promise<RunRecord[]> {
    return this.#read(async (tx) => {
      const due = await Promise.all((await outbox.runsDue(tx, this.id)).map((id) => runIn(tx, this.id, id)));
      return due.sort((a, b) => a.number - b.number);
    });
  }

  async deliver(id: string): Promise<void> {
    const run = await this.record(id);
    if (run.disposition === "promoted" && run.publication?.status !== "due") await this.#outbox.deliver(run);
  }

  /** Marks dead the work of a run that was not promoted. @throws SpragError `run_closed` or `not_found` */
  discard(id: string): Promise<void> {
    return this.#write(async (tx) => {
      const run = await runIn(tx, this.id, id);
      if (run.disposition === "promoted" || run.disposition === "open") {
        const fix = run.disposition === "open" ? "Abort it, or let it end." : "Roll back to undo it.";
        throw new SpragError("run_closed", `The run ${id} is ${run.disposition}, so it stays. ${fix}`);
      }
      if (run.erased) return;
      await withdrawRequest(tx, run);
      await runs.save(tx, run.disposition === "pending" ? abandoned(tx, run) : { ...run, kept: false });
    });
  }

  /** Call it only while no process works in the root. */
  expire(retention: Retention): ReturnType<typeof expire> {
    return this.#write((tx) => expire(tx, this.id, retention));
  }

  /** Notes that the files of some erased runs are gone. */
  collected(ids: readonly string[]): Promise<void> {
    return this.#write(async (tx) => {
      for (const id of ids) await runs.save(tx, { ...(await runIn(tx, this.id, id)), kept: false });
    });
  }

  #kept(): Promise<RunRecord[]> {
    return this.#read((tx) => runs.kept<RunRecord>(tx, this.id));
  }

  async #repairable(tx: Transaction, id: string, { contract, maxRepairs }: RepairTerms): Promise<RunRecord> {
    const parent = await runIn(tx, this.id, id);
    const bar =
      (await barToRepair(tx, parent, maxRepairs)) ??
      (parent.contract.digest !== contract.digest && "the contract has changed since. Start a new run.");
    if (bar) throw new SpragError("repair_refused", `The run ${id} cannot be repaired: ${bar}`);
    return parent;
  }

  async #add(
    tx: Transaction,
    opening: Opening & Pick<RunRecord, "base" | "parent" | "first">,
    context: RunContext,
  ): Promise<RunRecord> {
    const { mission, actor, facts } = fullContext(context);
    const run: RunRecord = {
      id: this.#ledger.newId("run"),
      number: await runs.nextNumber(tx),
      root: this.id,
      mission,
      actor,
      facts,
      startedAt: tx.now,
      disposition: "open",
      kept: true,
      ...UNSTARTED,
      ...opening,
    };
    await runs.save(tx, run);
    return run;
  }

  /** A run that another process has decided meanwhile stays as it is. */
  #amend(id: string, change: (run: RunRecord) => RunRecord): Promise<void> {
    return this.#write(async (tx) => {
      const run = await runIn(tx, this.id, id);
      if (isUndecided(run)) await runs.save(tx, change(run));
    });
  }

  #read<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    return this.#ledger.read(this.scope, work);
  }

  #write<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    return this.#ledger.write(this.scope, work);
  }
}
