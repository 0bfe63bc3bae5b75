import type { Command } from "commander";
import { type StoreOptions, withFirewall, withStoreOptions } from "../input/store.js";
import { examples } from "../output/layout.js";
import { printAll, printJsonArray } from "../output/terminal.js";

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
