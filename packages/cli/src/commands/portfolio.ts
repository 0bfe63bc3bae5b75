import type { Amounts, Portfolio } from "@sprag/kernel";
import type { Command } from "commander";
import { type StoreOptions, withFirewall, withStoreOptions } from "../input/store.js";
import { examples, table } from "../output/layout.js";
import { printAll, printJson } from "../output/terminal.js";

function amountsText(amounts: Amounts, show = (_name: string, amount: number) => String(amount)): string {
  return Object.entries(amounts)
    .map(([name, amount]) => `${name} ${show(name, amount)}`)
    .join(", ");
}

function* describePortfolio(scope: string, portfolio: Portfolio): Generator<string> {
  const { version, capacityVersion, resources, obligations, over } = portfolio;
  if (Object.keys(resources).length === 0) return yield `No capacity is declared in the scope "${scope}".`;

  yield* [`Portfolio version ${version}, capacity version ${capacityVersion}`, ""];
  yield* table([
    ["RESOURCE", "CAPACITY", "RESERVE", "SPENT", "COMMITTED", "REMAINING"],
    ...Object.entries(resources).map(([name, { capacity, reserve, spent, committed, remaining }]) => [
      name,
      capacity,
      reserve,
      spent,
      committed,
      remaining,
    ]),
  ]);
  yield "";
  if (obligations.length === 0) yield "No obligation is open.";
  else {
    yield* table([
      ["OBLIGATION", "CRITICALITY", "SERVICE", "USED/ALLOWANCE"],
      ...obligations.map(({ id, criticality, service, used, allowance }) => [
        id,
        criticality,
        amountsText(service),
        amountsText(allowance, (name, amount) => `${Object.hasOwn(used, name) ? used[name] : 0}/${amount}`),
      ]),
    ]);
  }
  yield "";
  yield* over.length === 0 ? ["Everything fits."] : over.map(({ message }) => `Over: ${message}`);
}

/** Adds `portfolio`. */
export function addPortfolioCommand(program: Command): void {
  withStoreOptions(program.command("portfolio"))
    .description("show the accepted obligations, and use against capacity")
    .addHelpText("after", examples("portfolio --store factory.db", "portfolio --json | jq .over"))
    .action(async ({ store, scope, json }: StoreOptions) => {
      const portfolio = await withFirewall(store, (firewall) => firewall.portfolio({ scope }));
      if (json) printJson(portfolio);
      else await printAll(describePortfolio(scope, portfolio));
    });
}
