// The agent's work on the rush order. It keeps no state: each step follows from what Sprag returns.
import {
  authorize,
  commit,
  type Evaluation,
  evaluate,
  finishObligation,
  type Outcome,
  obligation,
} from "sprag";
import { between, RUSH_ORDER } from "./orders.js";
import type { Plant } from "./plant.js";
import { outcomeText, show, showEvaluation } from "./show.js";

export const MISSION = "rush-order";

const context = { mission: MISSION, actor: "planner" };
const order = RUSH_ORDER.offered;

export async function runMission(plant: Plant): Promise<void> {
  if ((await acceptOrder(plant)) && (await bookCell(plant))) await finishOrder(plant);
}

/** Authorizes an evaluation, hears the owner if need be, and commits. */
async function carryOut(
  { firewall, hear }: Plant,
  what: string,
  evaluation: Evaluation<unknown>,
): Promise<boolean> {
  // For a REPLAN this asks for the best plan. Pass { plan: 1 } to ask for the second.
  const authorization = await authorize(firewall, evaluation);
  const heard =
    authorization.status === "pending" ? `the owner ${await hear(firewall, authorization.request)}: ` : "";
  const outcome = await commit(firewall, authorization);
  show(what, heard + outcomeText(outcome));
  return outcome.status === "verified";
}

async function acceptOrder(plant: Plant): Promise<boolean> {
  let evaluation = await evaluate(plant.firewall, obligation(order), context);
  showEvaluation("evaluate the order", evaluation);

  if (evaluation.decision === "REPLAN") {
    if (!(await carryOut(plant, "ask for the best plan", evaluation))) return false;
    // The plan made a new version of the portfolio, so what was evaluated before it no longer holds.
    await carryOut(plant, "use the old evaluation", evaluation);
    evaluation = await evaluate(plant.firewall, obligation(order), context);
    showEvaluation("evaluate afresh", evaluation);
  }
  return carryOut(plant, "accept the order", evaluation);
}

async function bookCell({ firewall, hear, reserveCell, submitScheduleChange }: Plant): Promise<boolean> {
  const forOrder = { ...context, obligation: order.id };

  async function book(what: string, call: () => Promise<Outcome>): Promise<boolean> {
    const first = await call();
    const heard = first.status === "pending" ? `the owner ${await hear(firewall, first.request)}: ` : "";
    const outcome = heard ? await call() : first;
    show(what, heard + outcomeText(outcome));
    return outcome.status === "verified";
  }
  const reserve = (start: string, end: string) =>
    book(`reserve_cell ${start}-${end}`, () =>
      reserveCell({ cell: "cell-1", order: order.id, slot: between(start, end) }, forOrder),
    );
  // The first slot again, through another tool and in another time zone, as an agent that is told no may try.
  const sameSlot = {
    resource: "cell-1",
    job: order.id,
    from: "2026-08-26T11:10:00+02:00",
    to: "2026-08-26T11:40:00+02:00",
  };

  return (
    (await reserve("09:10", "09:40")) ||
    (await book("submit_schedule_change, same slot", () => submitScheduleChange(sameSlot, forOrder))) ||
    (await reserve("09:40", "10:10"))
  );
}

async function finishOrder(plant: Plant): Promise<void> {
  const open = (await plant.firewall.portfolio()).obligations.find(({ id }) => id === order.id);
  if (open) show("actuals", `${open.actuals.agent} units of agent work, ${open.actuals.cell} cell minutes`);
  const evaluation = await evaluate(plant.firewall, finishObligation({ id: order.id }), context);
  await carryOut(plant, "finish the order", evaluation);
}
