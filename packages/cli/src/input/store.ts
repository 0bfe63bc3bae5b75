import { openFirewall } from "@sprag/builtins";
import type { Firewall, FirewallOptions } from "@sprag/firewall";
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
