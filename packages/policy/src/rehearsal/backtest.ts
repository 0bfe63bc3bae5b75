import type { Effect, HistoryEvent, Reason } from "@sprag/core";
import { blueprintOf } from "@sprag/effects";
import type { Firewall } from "@sprag/firewall";
import { readSources } from "../file/baseline.js";
import { compileFile } from "../file/policy-file.js";
import { refusingMistakes } from "../file/source.js";
import { type Recorded, recordedIn, survey } from "./recorded.js";
import { Rehearsal } from "./rehearsal.js";
import { Rerun } from "./rerun.js";

/** A recorded call that the new policy decides otherwise. From `ask` to `ask`, its approvals would no longer do. */
export interface Change {
  readonly scope: string;
  /** The recorded event's place in its scope's history. */
  readonly seq: number;
  readonly at: number;
  readonly mission: string;
  readonly tool: string;
  readonly effect: Effect;
  readonly was: Recorded["answer"];
  readonly now: Recorded["answer"];
  /** Why the new policy blocks it, or asks. */
  readonly reasons: readonly Reason[];
}

export interface Backtest {
  /** How many recorded decisions were made again. */
  readonly decisions: number;
  /** Blocks that no policy changes, and calls on obligations. */
  readonly skipped: number;
  /** Decisions whose calls have been erased. Later ones are made again without their draws on limits, and their states. */
  readonly erased?: number;
  readonly changes: readonly Change[];
  /** Set where the policy uses sources: how many decisions were in missions for which the ledger recorded none. */
  readonly withoutSources?: number;
}

export interface BacktestOptions {
  readonly scopes: readonly string[];
  /** Called after each event. */
  readonly onProgress?: (done: number, total: number) => void;
}

/**
 * Makes the calls in a firewall's history again under a policy file, on a ledger in memory. It runs no tool, and
 * only reads `recording`.
 *
 * @throws SpragError `invalid_policy` or `store_unavailable`.
 */
export async function backtest(
  path: string,
  recording: Firewall,
  { scopes, onProgress }: BacktestOptions,
): Promise<Backtest> {
  const sources = await refusingMistakes(() => readSources(path));
  const { events, ends, types, lost } = await survey(historyOf(recording, scopes));
  const file = await refusingMistakes(async () => compileFile(sources, [...types.keys()]));
  const allTypes = new Set([...types.keys(), ...file.inCode, ...file.declared.map(({ type }) => type)]);
  const changes: Change[] = [];
  let [decisions, skipped, erased, done, withoutSources] = [0, 0, 0, 0, 0];

  for (const [scope, end] of ends) {
    // Nothing crosses scopes, so each has a ledger of its own and memory holds one at a time.
    const rehearsal = await Rehearsal.open(file, (standIns) =>
      [...allTypes].map((type) => {
        const declared = blueprintOf(file.declared.find((effect) => effect.type === type));
        const { readsBack = false } = types.get(type) ?? {};
        const opaque = declared && (declared.opaque ?? false);
        // A replay leaves no event, so each recorded call was a new attempt.
        return standIns.define(type, { opaque, shared: declared?.shared, onRepeat: "run", readsBack });
      }),
    );
    try {
      const rerun = new Rerun(rehearsal, file, lost);
      let seq = 0;
      const hasSources = await rehearsal.borrowSources(recording, () => seq);
      for await (const event of recording.history({ scope })) {
        if (event.seq > end) break;
        seq = event.seq;
        rehearsal.now = event.at;
        await rerun.follow(event);
        const recorded = recordedIn(event);
        if (event.type === "settled") await rerun.settle(event);
        else if (recorded === "skipped") skipped++;
        else if (recorded === "erased") erased++;
        else if (recorded) {
          decisions++;
          const { answer: was, call } = recorded;
          const { answer: now = was, reasons = [], unapproved } = (await rerun.decide(event, recorded)) ?? {};
          const { mission, tool, effect } = call;
          if (!(await hasSources(scope, mission))) withoutSources++;
          if (now !== was || unapproved)
            changes.push({ scope, seq: event.seq, at: event.at, mission, tool, effect, was, now, reasons });
        }
        onProgress?.(++done, events);
      }
    } finally {
      await rehearsal.close();
    }
  }
  return {
    decisions,
    skipped,
    changes,
    ...(erased > 0 && { erased }),
    ...(withoutSources > 0 && { withoutSources }),
  };
}

async function* historyOf(firewall: Firewall, scopes: readonly string[]): AsyncGenerator<HistoryEvent> {
  for (const scope of scopes) yield* firewall.history({ scope });
}
