import { ledgerOf } from "@sprag/firewall";
import { receipts } from "@sprag/ledger";
import type { Command } from "commander";
import { type StoreOptions, withFirewall, withStoreOptions } from "../input/store.js";
import { countText, examples } from "../output/layout.js";
import { printAll, printJsonArray, warn } from "../output/terminal.js";

/** Adds `receipts`. */
export function addReceiptCommands(program: Command): void {
  const command = program
    .command("receipts")
    .description("print a scope's receipts, one JWS a line")
    .option("--mission <name>", "only this mission's receipts");
  withStoreOptions(command)
    .addHelpText("after", examples("receipts --mission ticket-7 > receipts.txt"))
    .action(({ store, scope, json, mission }: StoreOptions & { readonly mission?: string }) =>
      withFirewall(store, async (firewall) => {
        await (json ? printJsonArray : printAll)(firewall.receipts({ scope, mission }));
        const erased = await ledgerOf(firewall).read(scope, (tx) => receipts.countErased(tx, mission));
        if (erased > 0)
          warn(
            `Left out: ${countText(erased, "erased receipt")}. \`sprag export\` makes a bundle that accounts for them.`,
          );
      }),
    );
}
