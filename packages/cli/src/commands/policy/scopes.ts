import type { Firewall } from "@sprag/firewall";
import { history, WHOLE_LEDGER } from "@sprag/ledger";
import type { Command } from "commander";
import { type StoreOptions, withFirewall, withStoreOptions } from "../../input/store.js";

/** The store's options, for a command that covers every scope unless it is given one. */
export function withEveryScope(command: Command): Command {
  withStoreOptions(command)
    .options.find(({ long }) => long === "--scope")
    ?.default("default", "every scope");
  return command;
}

/** Opens the ledger that `command` names, and gives `work` the scopes to cover. */
export function withScopes<T>(
  command: Command,
  work: (firewall: Firewall, scopes: readonly string[]) => Promise<T>,
): Promise<T> {
  const { store, scope } = command.opts<StoreOptions>();
  const named = command.getOptionValueSource("scope") !== "default";
  return withFirewall(store, async (firewall, ledger) =>
    work(firewall, named ? [scope] : await ledger.read(WHOLE_LEDGER, history.scopes)),
  );
}
