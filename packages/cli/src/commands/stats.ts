import type { Stat } from "@sprag/firewall";
import type { Command } from "commander";
import { type StoreOptions, withFirewall, withStoreOptions } from "../input/store.js";
import { examples, table } from "../output/layout.js";
import { printResult } from "../output/terminal.js";

function describeStats(scope: string, stats: readonly Stat[]): string[] {
  if (stats.length === 0) return [`No rule, limit, breaker or state has blocked in the scope "${scope}".`];
  return table([
    ["KIND", "NAME", "BLOCKS", "MISSIONS", "RECOVERED", "OBSERVED"],
    ...stats.map(({ kind, name, blocks, missions, recovered, observed = 0 }) => [
      kind,
      name,
      blocks,
      missions,
      recovered,
      observed,
    ]),
  ]);
}

/** Adds `stats`. */
export function addStatsCommand(program: Command): void {
  withStoreOptions(program.command("stats"))
    .summary("count blocks, and the missions that recovered from them")
    .description(
      "For each rule, limit, breaker and state: how many calls it blocked, in how many missions, and in how many of those each blocked effect went through afterwards. OBSERVED are the blocks that observe mode did not enforce.",
    )
    .addHelpText("after", examples("stats --scope acme"))
    .action(async ({ store, scope, json }: StoreOptions) => {
      const stats = await withFirewall(store, (firewall) => firewall.stats({ scope }));
      printResult(json, stats, ...describeStats(scope, stats));
    });
}
