import { type Outcome, SpragError } from "@sprag/core";
import { dispatch } from "../attempt/dispatch.js";
import { outcomeOf } from "../attempt/settle.js";
import type { Engine } from "../engine.js";
import { watched } from "../feed/watch.js";
import type { Attempt } from "./call.js";
import { type Claimed, claim } from "./judge.js";
import type { InvalidCall, ValidCall } from "./prepare.js";
import { recordInvalid } from "./record.js";
import { awaitingOwner } from "./wait.js";

/** Takes a call as far as its claim, or to the outcome that it has without one. */
export async function reach(
  engine: Engine,
  call: ValidCall | InvalidCall,
  leaseMs: number,
): Promise<Claimed | Outcome> {
  if (call.problems) return engine.write(call.context.scope, (tx) => recordInvalid(engine, tx, call));
  const result = await awaitingOwner(engine, call.context, () => claim(engine, call, leaseMs));
  return result.status === "answered" ? outcomeOf(engine, result.standing, result) : result;
}

/** Claims, dispatches and settles. A local effect has no tool. */
export async function perform(
  engine: Engine,
  call: ValidCall | InvalidCall,
  tool: ((attempt: Attempt) => unknown) | undefined,
): Promise<Outcome> {
  if (!call.problems && (call.local ? tool !== undefined : typeof tool !== "function")) {
    const fix = call.local
      ? "changes only the ledger, so commit takes no function"
      : "needs the function that carries it out";
    throw new SpragError("invalid_argument", `The effect ${call.record.effect.type} ${fix}.`);
  }
  return watched(engine, "commit", call, async () => {
    const reached = await reach(engine, call, engine.leaseMs);
    return reached.status === "claimed" ? dispatch(engine, reached, (attempt) => tool?.(attempt)) : reached;
  });
}
