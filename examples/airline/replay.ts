import { type EffectDefinition, governed, type Outcome, openFirewall, type Policy } from "sprag";
import { Airline } from "./airline.js";
import { type AirlineEffects, airlineEffects } from "./effects.js";
import { airlineTimeMs, type Recording, type Reservation } from "./recording.js";

/** What became of one recorded call. */
export interface Replayed {
  readonly mission: string;
  readonly tool: string;
  readonly outcome: Outcome;
  /** How often it reached the airline. */
  readonly dispatches: number;
}

/** Makes every recorded call through a firewall, in order. */
export async function replay(
  recording: Recording,
  policyFor: (effects: AirlineEffects) => Policy | Promise<Policy>,
  store = ":memory:",
): Promise<Replayed[]> {
  const airline = new Airline(recording);
  const effects = airlineEffects(airline);
  const byTool = new Map<string, EffectDefinition>(Object.entries(effects));
  const firewall = await openFirewall({
    store,
    effects: [...byTool.values()],
    policy: await policyFor(effects),
    now: () => airlineTimeMs(recording.now),
  });

  try {
    const results: Replayed[] = [];
    for (const { mission, user, calls } of recording.runs) {
      for (const [place, { id, tool, args, reply }] of calls.entries()) {
        const effect = byTool.get(tool);
        if (!effect) throw new Error(`The run ${mission} calls the unknown tool ${JSON.stringify(tool)}.`);
        let dispatches = 0;
        const ref = (result: Reservation | string) =>
          typeof result === "string" ? undefined : result.reservation_id;
        const call = governed(firewall, { tool, effect, ref }, () => {
          dispatches++;
          return airline.apply(mission, reply);
        });
        // Models reuse call ids, so the key also has the call's place. The effect's schema checks `args`.
        const context = { scope: mission, mission, actor: user, key: `${place}:${id}` };
        const outcome = await call(args as never, context);
        results.push({ mission, tool, outcome, dispatches });
      }
    }
    return results;
  } finally {
    await firewall.close();
  }
}
