import { openFirewall } from "@sprag/builtins";
import type { Firewall, FirewallOptions, ScopesFilter } from "@sprag/firewall";
import { openLedger, type Store } from "@sprag/ledger";
import { type Command, Option } from "commander";
import { storeOption } from "./default-store.js";

export interface StoreOptions {
  readonly store: string;
  readonly scope: string;
  readonly json?: boolean;
}

/** Adds `--store`, `--scope` and `--json`. */
export function withStoreOptions(command: Command, { json = true } = {}): Command {
  command
    .addOption(storeOption())
    .addOption(new Option("--scope <name>", "the tenant").env("SPRAG_SCOPE").default("default"));
  return json ? command.option("--json", "print JSON") : command;
}

export interface ScopesOptions extends StoreOptions {
  readonly allScopes?: boolean;
}

/** Adds the store's options, and `--all-scopes`. */
export function withAllScopes(command: Command): Command {
  return withStoreOptions(command).option("--all-scopes", "cover every tenant");
}

/** The scopes that a command covers, as a filter and in words. `--all-scopes` overrides SPRAG_SCOPE. */
export function scopesOf(command: Command): { filter: ScopesFilter; text: string } {
  const { scope, allScopes } = command.opts<ScopesOptions>();
  if (!allScopes) return { filter: { scope }, text: `the scope "${scope}"` };
  if (command.getOptionValueSource("scope") === "cli")
    command.error("error: give --scope or --all-scopes, and not both");
  return { filter: { allScopes }, text: "all scopes" };
}

/** Opens a ledger that exists, with no effects and no policy. A mistyped path never creates one. */
export async function withFirewall<T>(
  store: string,
  work: (firewall: Firewall, ledger: Store) => Promise<T>,
  { signingKey }: Pick<FirewallOptions, "signingKey"> = {},
): Promise<T> {
  const ledger = await openLedger(store, { create: false });
  try {
    return await work(await openFirewall({ store: ledger, signingKey }), ledger as Store);
  } finally {
    await ledger.close();
  }
}
