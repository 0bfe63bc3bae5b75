import type { Evaluation, Outcome } from "sprag";

export function show(what: string, result: string): void {
  console.log(`   ${what.padEnd(36)} ${result}`);
}

export function outcomeText(outcome: Outcome): string {
  if (outcome.status === "blocked") return `blocked (${outcome.reasons[0]?.code})`;
  return "replayed" in outcome && outcome.replayed ? `${outcome.status}, replayed` : outcome.status;
}

export function showEvaluation(what: string, { decision, reasons, plans = [] }: Evaluation<unknown>): void {
  const over = reasons.flatMap(({ resource, over }) => (resource ? [`${resource} over by ${over}`] : []));
  show(what, [decision, ...over].join(", "));
  for (const [index, { changes, loss }] of plans.entries()) {
    const cuts = changes.map(({ obligation, option }) => `${obligation} ${option}`);
    show(`  plan ${index + 1}`, `${cuts.join(" and ")}, loss ${loss}`);
  }
}
