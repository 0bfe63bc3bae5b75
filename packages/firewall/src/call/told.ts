// Records what a mission is told: by its host, by a read, and by a governed tool.
import { type AttemptRecord, type CallRecord, errorText, type Settlement } from "@sprag/core";
import type { Transaction } from "@sprag/ledger";
import type { Engine } from "../engine/engine.js";
import { type Recording, Sources, sourceOfTool, type Told } from "../engine/sources.js";

/** What became of a source. */
export interface RecordedSource {
  /** Set if it was too large, and vouches for nothing. */
  readonly warning?: string;
}

/** Records a source in commits of its own. @throws SpragError `store_unavailable` */
export async function recordSource(engine: Engine, told: Told): Promise<RecordedSource> {
  // A process with no policy cannot know what the workers' policy needs.
  if (!engine.options.policy && !engine.options.effects)
    engine.sources ??= await Sources.open(engine.store, engine.runtime, true);
  if (!engine.sources) return {};
  try {
    const { writes, warning } = engine.sources.recording(told);
    await writeInTurn(engine, told.scope, writes);
    return warning ? { warning } : {};
  } catch (error) {
    engine.sources.noteUnrecorded(told);
    throw error;
  }
}

async function writeInTurn(engine: Engine, scope: string, writes: Recording["writes"]): Promise<void> {
  for (const write of writes) await engine.commit(scope, write, async () => undefined);
}

/**
 * A tool counts as seen from the commit that lets it through. So a rule on `seen` holds even if its result is never
 * recorded, or another call is decided before that.
 */
export async function noteSeen(
  { sources, policy }: Engine,
  tx: Transaction,
  call: CallRecord,
): Promise<void> {
  if (!sources || !policy.reads.seen) return;
  const { scope, mission } = call;
  for (const write of sources.recording({ scope, mission, ...sourceOfTool(call) }).writes) await write(tx);
}

/** The recording of an attempt's result, if that can vouch for anything. `ranWith` are the tool's real arguments. */
export function recordingOfResult(
  { sources, policy }: Engine,
  { claim }: AttemptRecord,
  { reply, result }: { readonly reply?: Settlement["reply"]; readonly result?: unknown },
  ranWith?: unknown,
): Recording | undefined {
  if (policy.origins.length === 0 || reply !== "ok" || result === undefined) return undefined;
  const { scope, mission, args, effect } = claim;
  const asked = [args, effect.params, ranWith];
  return sources?.recording({ scope, mission, content: result, args: asked, ...sourceOfTool(claim) });
}

/** The writes of a result that its settlement did not take. The tool has run, so a failure is given as a warning. */
export async function finishRecording(
  engine: Engine,
  scope: string,
  writes: Recording["writes"],
): Promise<string | undefined> {
  try {
    await writeInTurn(engine, scope, writes);
    return undefined;
  } catch (error) {
    return `The result was not recorded whole, so it may not vouch for its values: ${errorText(error)}`;
  }
}

/** A replay counts as its attempt did: under that tool and those arguments, even if no policy used sources then. */
export async function recordReplay(engine: Engine, attempt: AttemptRecord): Promise<string | undefined> {
  const { claim, settlement } = attempt;
  // The ledger does not have the arguments that such a tool really ran with.
  if (!settlement || settlement.inputDiffered || settlement.warnings?.some(saysTooLarge)) return undefined;
  const recording = recordingOfResult(engine, attempt, settlement);
  return recording && finishRecording(engine, claim.scope, recording.writes);
}

const saysTooLarge = (warning: string) => warning.includes("[too large]");
