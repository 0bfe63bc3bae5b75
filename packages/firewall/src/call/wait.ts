import { type ApprovalRequest, type AttemptRecord, heldBy, type InProgressOutcome, pacer } from "@sprag/core";
import { callToGrant } from "@sprag/kernel";
import type { Engine } from "../engine/engine.js";
import { Turn } from "../engine/target-queue.js";
import { findGrant } from "../owners/filing.js";
import type { ValidCall } from "./prepare.js";
import { type CallRows, callRowsOf, hasMoved, loadPrior, type Prior, UNTOUCHED } from "./prior.js";
import { recover } from "./recover.js";

/** A call waits for one other worker after another, up to this many times the wait for one. */
const MAX_WAITS = 10;
/** However short the wait is set, a call gets this long to find a moment when nothing moves. */
const MIN_TOTAL_MS = 1000;
const POLL_MS = 100;

type Pause = () => Promise<boolean>;

/** All the waiting that one call does: for its turn, for other attempts on its targets, and for an owner. */
export class Wait {
  #turn: Turn | undefined;
  #deadline = Number.POSITIVE_INFINITY;
  #holder: { readonly fence: number; readonly pause: Pause } | undefined;
  #forAnswer: Pause | undefined;
  /** The grants up to this place in history have been tried. */
  #grantsTriedTo = 0;
  /** The stuck attempts that this call has given a read. */
  readonly #examined = new Set<string>();

  constructor(
    private readonly engine: Engine,
    private readonly call: ValidCall,
    private readonly attemptId: string,
  ) {}

  /** Whether the call has tried for as long as it may. */
  get isOver(): boolean {
    return this.engine.runtime.elapsed() > this.#deadline;
  }

  /** What is on the call's targets now. */
  look(): Promise<Prior> {
    const { engine, call } = this;
    return engine.read(
      call.record.scope,
      (tx, rows: CallRows) => loadPrior(engine, tx, call, rows),
      (session) => callRowsOf(session, call),
    );
  }

  /**
   * Waits until nobody holds the call's fingerprint or targets, and gives each stuck attempt on them a read. It
   * returns their versions, with `busy` set if somebody still holds one. A call that will claim may assume that they
   * are new, since its claim starts again if they are not.
   */
  async forTargets(
    willClaim: boolean,
  ): Promise<{ readonly prior: Prior; readonly busy?: InProgressOutcome }> {
    const { engine, call } = this;
    const isFirstLook = this.#turn === undefined;
    const turn = this.#turn ?? this.#join();
    if (willClaim && isFirstLook && !turn.isWaiting && engine.queue.expectsNewTargets)
      return { prior: UNTOUCHED };
    for (let overstayed: string | undefined; ; ) {
      const isQueued = turn.isWaiting;
      const prior = await this.look();
      engine.queue.noteLook(!hasMoved(UNTOUCHED, prior));
      if (prior.isDecidedByName) return { prior };
      const busy = ({ id }: AttemptRecord) => ({
        prior,
        busy: { status: "in_progress", attemptId: id } as const,
      });
      const [holder] = prior.live;
      // A lost attempt is always settled, so that no claim is ever made beside one that is still running.
      const stuck = prior.open.find(
        ({ id, status }) => status === "running" || !(this.#examined.has(id) || hasTwin(prior, id)),
      );

      if (isQueued && !holder && stuck?.status === "running") turn.leave();
      else if (isQueued) {
        overstayed = await turn.wait(engine.busyWaitMs, call.context.signal);
        this.#startClock();
      } else if (holder) {
        if (holder.id === overstayed || !(await this.#pauseFor(holder.fence))) return busy(holder);
      } else if (!stuck) return { prior };
      else if (this.#examined.has(stuck.id) && this.isOver) return busy(stuck);
      else {
        this.#examined.add(stuck.id);
        await recover(engine, stuck, { retry: call });
      }
    }
  }

  /** Waits, within the context's `waitMs`, until an owner may have let the call through. It says whether one has. */
  async forOwner({ id, scope, reasons }: ApprovalRequest): Promise<boolean> {
    const { engine, call } = this;
    const { waitMs = 0, signal } = call.context;
    this.#forAnswer ??= pacer(engine.runtime, { totalMs: waitMs, maxPauseMs: POLL_MS, signal });
    while (await this.#forAnswer()) {
      const [request, grant, lastSeq] = await engine.read(scope, async (tx) => {
        const owners = await engine.owners.recordsIn(tx);
        return Promise.all([
          owners.request(id),
          findGrant(tx, owners, callToGrant(call.record, reasons) ?? call.record, {
            after: this.#grantsTriedTo,
            params: [],
            approvers: [],
            admins: undefined,
          }),
          tx.nextSeq - 1,
        ]);
      });
      this.#grantsTriedTo = lastSeq;
      if (request?.status !== "pending" || grant) return true;
    }
    return false;
  }

  /** Lets this process's next call on the same targets go ahead. */
  readonly endTurn = (): void => {
    this.#turn?.leave();
    this.#turn = undefined;
  };

  #join(): Turn {
    const { record } = this.call;
    const { fingerprints, targets } = heldBy(record);
    const names = [...fingerprints, ...targets].map((name) => `${record.scope}\n${name}`);
    this.#turn = new Turn(this.engine.queue, names, this.attemptId);
    this.#startClock();
    return this.#turn;
  }

  #startClock(): void {
    const { runtime, busyWaitMs } = this.engine;
    this.#deadline = runtime.elapsed() + Math.max(MAX_WAITS * busyWaitMs, MIN_TOTAL_MS);
  }

  async #pauseFor(fence: number): Promise<boolean> {
    const { runtime, busyWaitMs } = this.engine;
    if (this.#holder?.fence !== fence) {
      const pause = pacer(runtime, {
        totalMs: busyWaitMs,
        maxPauseMs: POLL_MS,
        signal: this.call.context.signal,
      });
      this.#holder = { fence, pause };
    }
    return !this.isOver && this.#holder.pause();
  }
}

/** No read can tell apart two unresolved attempts at one effect, so none is made for either. */
function hasTwin({ holds: [ofFingerprint] }: Prior, id: string): boolean {
  return ofFingerprint !== undefined && ofFingerprint.open.length > 1 && ofFingerprint.open.includes(id);
}
