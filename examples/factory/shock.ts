// Capacity falls between an owner's approval and the commit.
import { authorize, commit, evaluate, type Firewall, obligation, owner } from "sprag";
import { BEFORE_SHOCK } from "./orders.js";
import { answer, setUp } from "./owner.js";
import { outcomeText, show, showEvaluation } from "./show.js";

export async function runShock(firewall: Firewall): Promise<void> {
  // A scope has a portfolio of its own.
  const scope = "second-site";
  const context = { scope, mission: "fixtures-order" };
  const order = obligation(BEFORE_SHOCK.offered);
  await setUp(firewall, scope, BEFORE_SHOCK);

  const evaluation = await evaluate(firewall, order, context);
  showEvaluation("evaluate the order", evaluation);
  const authorization = await authorize(firewall, evaluation);
  if (authorization.status === "pending")
    show("ask the owner", await answer(firewall, authorization.request));

  const reduced = { ...BEFORE_SHOCK.resources, cell: { capacity: 90, timed: true } };
  await owner(firewall, "maya", { scope }).setCapacity(reduced);
  show("commit, with the cell down to 90", outcomeText(await commit(firewall, authorization)));
  showEvaluation("evaluate afresh", await evaluate(firewall, order, context));
}
