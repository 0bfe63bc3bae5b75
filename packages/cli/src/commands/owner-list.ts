import { type Owner, owner } from "@sprag/firewall";
import type { Command } from "commander";
import { type StoreOptions, withFirewall } from "../input/store.js";
import { printList } from "../output/terminal.js";

/** The action that prints one of an owner's lists. Nothing is recorded, so it needs no name. */
export function ownerList<Item>(
  read: (reader: Owner) => Promise<readonly Item[]>,
  describe: (command: Command, item: Item) => string[],
  none: string,
): (options: StoreOptions, command: Command) => Promise<void> {
  return async ({ store, scope, json }, command) => {
    const items = await withFirewall(store, (firewall) => read(owner(firewall, "reader", { scope })));
    await printList(items, {
      json,
      describe: (item) => describe(command, item),
      none: `${none} in the scope "${scope}".`,
    });
  };
}
