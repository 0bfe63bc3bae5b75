import type { Command } from "commander";
import { examples } from "../layout.js";
import { type StoreOptions, withFirewall, withStoreOptions } from "../store.js";
import { printAll, printJsonArray } from "../terminal.js";

/** Adds `receipts`. */
export function addReceiptCommands(program: Command): void {
  const receipts = program
    .command("receipts")
    .description("print a scope's receipts, one JWS a line")
    .option("--mission <name>", "only this mission's receipts");
  withStoreOptions(receipts)
    .addHelpText("after", examples("receipts --mission ticket-7 > receipts.txt"))
    .action(({ store, scope, json, mission }: StoreOptions & { readonly mission?: string }) =>
      withFirewall(store, (firewall) =>
        (json ? printJsonArray : printAll)(firewall.receipts({ scope, mission })),
      ),
    );
}
