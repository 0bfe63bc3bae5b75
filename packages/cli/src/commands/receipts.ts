import type { Command } from "commander";
import { examples } from "../layout.js";
import { type StoreOptions, withFirewall, withStoreOptions } from "../store.js";
import { printAll, printJson, printJsonArray } from "../terminal.js";

/** Adds `receipts` and `keys export`, which write the two files that `verify` reads. */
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

  const keys = program.command("keys").description("work with the keys that sign receipts");
  withStoreOptions(keys.command("export"))
    .description("print the ledger's public keys as a JWKS; they serve every scope")
    .addHelpText("after", examples("keys export > keys.json"))
    .action(async ({ store }: StoreOptions) =>
      printJson(await withFirewall(store, (firewall) => firewall.publicKeys())),
    );
}
