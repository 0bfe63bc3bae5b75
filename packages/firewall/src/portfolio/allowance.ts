import type { AttemptRecord, Reason, Settlement } from "@sprag/core";
import type { Amounts, CompiledPolicy, Obligation, Refusal, Resources } from "@sprag/kernel";
import { portfolio, type Transaction } from "@sprag/ledger";
import { amountOf, charged, checkAmounts } from "../attempt/amounts.js";
import { safeText } from "../attempt/read-back.js";
import type { ValidCall } from "../call/prepare.js";
import { rejection } from "./assess.js";
import { plus } from "./book.js";

/** An actual is reported by name alone, so a name must mean one thing. */
export function sharedName({ limits }: CompiledPolicy, resources: object): string | undefined {
  const limit = limits.find(({ name }) => Object.hasOwn(resources, name));
  return limit && `"${limit.name}" is the name of both a limit and a resource. Rename one.`;
}

/** What a call would draw on its obligation's allowance, and why it may not. */
export async function checkAllowance(
  tx: Transaction,
  policy: CompiledPolicy,
  call: ValidCall,
): Promise<{ uses?: Amounts; refusal?: Refusal }> {
  const id = call.record.obligation;
  if (id === undefined || call.local) return {};
  const refuse = (reason: Reason) => ({ refusal: rejection(reason) });
  const entry = await portfolio.get<Obligation>(tx, id);
  if (entry?.status !== "accepted") {
    const state = entry && entry.status !== "planned" ? `is ${entry.status}` : "has not been accepted";
    return refuse({
      code: "capacity",
      message: `The obligation ${JSON.stringify(id)} ${state}, so it has no allowance.`,
    });
  }
  const clash = sharedName(policy, entry.allowance);
  if (clash) return refuse({ code: "rule_error", message: clash });

  let uses: Amounts;
  try {
    uses = checkAmounts("uses", call.blueprint.uses?.(call.params) ?? {});
  } catch (error) {
    return refuse({
      code: "rule_error",
      name: "uses",
      message: `The effect's uses could not be evaluated: ${safeText(call, error)}`,
    });
  }
  const unknown = Object.keys(uses).find((resource) => !Object.hasOwn(entry.allowance, resource));
  if (unknown !== undefined) {
    return refuse({
      code: "rule_error",
      name: "uses",
      message: `The effect uses "${unknown}", which is not one of the scope's resources.`,
    });
  }

  const reasons = Object.entries(uses).flatMap(([resource, amount]): Reason[] => {
    const remaining = Math.max(
      0,
      (amountOf(entry.allowance, resource) ?? 0) - (amountOf(entry.used, resource) ?? 0),
    );
    const message = `The obligation ${JSON.stringify(id)} has ${remaining} of ${resource} left, and this needs ${amount}.`;
    return amount > remaining
      ? [{ code: "capacity", resource, over: amount - remaining, remaining, message }]
      : [];
  });
  if (reasons.length === 0) return { uses };
  return {
    uses,
    refusal: { decision: reasons.every(({ remaining }) => remaining !== 0) ? "REPLAN" : "REJECT", reasons },
  };
}

/** Draws a claim's `uses` on its obligation or, given the settlement, corrects that to what was really used. */
export async function chargeAllowance(
  tx: Transaction,
  attempt: AttemptRecord,
  settlement?: Settlement,
): Promise<void> {
  const { obligation: id, holdings } = attempt.claim;
  const entry = id !== undefined && holdings.uses && (await portfolio.get<Obligation>(tx, id));
  if (!entry) return;
  const resources = Object.keys(entry.allowance);
  const difference = (name: string) => {
    const reserved = amountOf(holdings.uses, name) ?? 0;
    return settlement
      ? charged(name, reserved, settlement) - charged(name, reserved, attempt.settlement)
      : reserved;
  };
  const drawn = Object.fromEntries(resources.map((name) => [name, difference(name)]));

  // An `unknown` attempt is settled again later, and is measured then.
  const figures = Object.entries((settlement?.status !== "unknown" && settlement?.actuals) || {});
  const actuals = figures.filter(([name]) => resources.includes(name));
  const measured =
    actuals.length > 0
      ? { actuals: plus(entry.measured?.actuals ?? {}, Object.fromEntries(actuals)), seq: tx.nextSeq }
      : entry.measured;
  await portfolio.save(tx, { ...entry, used: plus(entry.used, drawn), measured });

  // The obligation was closed while this attempt was open, so its reservation has gone into what is spent.
  const head = entry.status !== "accepted" && (await portfolio.head<Resources>(tx));
  if (head) {
    const spent = Object.entries(plus(head.spent, drawn)).map(([name, amount]) => [
      name,
      Math.max(0, amount),
    ]);
    await portfolio.saveHead(tx, { ...head, spent: Object.fromEntries(spent) });
  }
}
