import { type InProgressOutcome, pacer } from "@sprag/core";
import { isLive, recover } from "../attempt/recover.js";
import type { Engine } from "../engine.js";
import type { ValidCall } from "./prepare.js";
import { isDecidedByKey, type Leads, leadsOf, type Traces, tracesOf } from "./traces.js";

/** A call waits for one holder after another, up to this many times the wait for one. */
const MAX_WAITS = 10;
/** However short the wait is set, a call gets this long to find a moment when nothing moves. */
const MIN_TOTAL_MS = 1000;

/** One call's way to a moment when nobody holds its targets. Its patience is shared by all its tries. */
export class Approach {
  readonly #deadline: number;
  readonly #examined = new Set<string>();
  #waiting: { readonly fence: number; readonly pause: () => Promise<boolean> } | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly call: ValidCall,
  ) {
    this.#deadline = engine.runtime.elapsed() + Math.max(MAX_WAITS * engine.busyWaitMs, MIN_TOTAL_MS);
  }

  get exhausted(): boolean {
    return this.engine.runtime.elapsed() > this.#deadline;
  }

  /**
   * Waits for live attempts on the call's holds, and gives each stuck one a read. It returns the holds'
   * versions, with `busy` set if somebody still holds one.
   */
  async next(): Promise<{ readonly traces: Traces; readonly busy?: InProgressOutcome }> {
    const { engine, call } = this;
    for (;;) {
      const traces = await engine.read(
        call.record.scope,
        (tx, leads: Leads) => tracesOf(tx, call, leads),
        (session) => leadsOf(session, call),
      );
      if (isDecidedByKey(traces, call)) return { traces };

      const holder = traces.open.find((attempt) => isLive(attempt, traces.now));
      if (holder) {
        if (await this.#waitFor(holder.fence)) continue;
        return { traces, busy: { status: "in_progress", attemptId: holder.id } };
      }
      // A lost attempt is always settled, so that no claim is ever made beside one that is still running.
      const stuck = traces.open.find(({ id, status }) => status === "running" || !this.#examined.has(id));
      if (!stuck) return { traces };
      if (this.#examined.has(stuck.id) && this.exhausted)
        return { traces, busy: { status: "in_progress", attemptId: stuck.id } };
      this.#examined.add(stuck.id);
      await recover(engine, stuck, call);
    }
  }

  async #waitFor(fence: number): Promise<boolean> {
    const { runtime, busyWaitMs } = this.engine;
    if (this.#waiting?.fence !== fence) {
      this.#waiting = {
        fence,
        pause: pacer(runtime, { totalMs: busyWaitMs, maxPauseMs: 100, signal: this.call.context.signal }),
      };
    }
    return !this.exhausted && this.#waiting.pause();
  }
}
