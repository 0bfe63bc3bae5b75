import { clip } from "@sprag/core";
import type { Backtest, Change } from "@sprag/policy";
import type { Command } from "commander";
import type { StoreOptions } from "../../input/store.js";
import { card, countText, effectText, examples, table, timeText } from "../../output/layout.js";
import { printAll, printJson, warn } from "../../output/terminal.js";
import { withEveryScope, withScopes } from "./scopes.js";

const PROGRESS_EVERY = 2000;

function describe({ scope, seq, at, mission, tool, effect, was, now, reasons }: Change): string[] {
  return card(`${was} -> ${now}  ${tool}  (event ${seq} in the scope ${scope}, ${timeText(at)})`, [
    ["mission", mission],
    ["effect", clip(effectText(effect), 200)],
    ...reasons.map(({ code, name, message }) => ["because", `${name ?? code}: ${message}`] as const),
  ]);
}

function summary({ decisions, skipped, erased, changes, withoutSources }: Backtest): string[] {
  const counts = new Map<string, number>();
  for (const { was, now, reasons } of changes) {
    const kind = `${was} -> ${now}  ${reasons.map(({ code, name }) => name ?? code).join(", ")}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
  }
  return [
    `${changes.length} of ${countText(decisions, "recorded decision")} would change.`,
    ...table(
      [...counts].sort(([, left], [, right]) => right - left).map(([kind, count]) => ["", count, kind]),
    ),
    ...(skipped > 0
      ? [`${countText(skipped, "other")} left out: blocks that no policy changes, and calls on obligations.`]
      : []),
    ...(erased
      ? [
          `${countText(erased, "erased decision")} left out. Later calls were judged without what those drew on limits, or established.`,
        ]
      : []),
    ...(withoutSources
      ? [
          `${countText(withoutSources, "decision")} had no recorded sources, so only the results in history counted. To record them, run the policy with mode: observe.`,
        ]
      : []),
  ];
}

function showProgress(done: number, total: number): void {
  if (done % PROGRESS_EVERY === 0) warn(`Replayed ${done} of ${total} events.`);
}

/** Adds `backtest`. */
export function addBacktestCommand(program: Command): void {
  const command = program
    .command("backtest")
    .description("replay recorded calls under a policy file, and list the decisions that would change")
    .argument("<file>", "a YAML or JSON policy");
  withEveryScope(command)
    .addHelpText(
      "after",
      "\nNo tool runs, and the store is only read. It exits 0 whether or not anything changes.",
    )
    .addHelpText(
      "after",
      examples("backtest next.yaml --store .sprag/sprag.db", "backtest next.yaml --scope acme --json"),
    )
    .action(async (file: string, { json }: StoreOptions) => {
      const { backtest } = await import("@sprag/policy");
      const result = await withScopes(command, (firewall, scopes) =>
        backtest(file, firewall, { scopes, onProgress: showProgress }),
      );
      if (json) printJson(result);
      else await printAll([...result.changes.flatMap(describe), ...summary(result)]);
    });
}
