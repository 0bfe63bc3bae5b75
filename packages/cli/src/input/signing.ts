import { SpragError } from "@sprag/core";
import type { Jwk } from "@sprag/receipts";
import type { Command } from "commander";
import { readPrivateKey } from "./key-files.js";
import { type StoreOptions, withFirewall } from "./store.js";

export interface SigningOptions extends StoreOptions {
  readonly signingKey?: string;
}

export function withSigningKey(command: Command): Command {
  return command.option(
    "--signing-key <file>",
    "the ledger's private key (default: the one beside a SQLite store)",
  );
}

/** Opening a ledger with a key adds it to those that verifiers trust, which a mistyped file name must never do. */
async function readLedgerKey(store: string, file: string): Promise<Jwk> {
  const key = await readPrivateKey(file);
  const { keys } = await withFirewall(store, (firewall) => firewall.publicKeys());
  if (keys.some(({ x }) => x === key.x)) return key;
  throw new SpragError("invalid_key", `${file} is not a key that this ledger signs with.`);
}

/** `withFirewall`, for work that the ledger's own key must sign. */
export async function withSigner<T>(
  { store, signingKey }: SigningOptions,
  work: Parameters<typeof withFirewall<T>>[1],
): Promise<T> {
  if (signingKey !== undefined)
    return withFirewall(store, work, { signingKey: await readLedgerKey(store, signingKey) });
  return withFirewall(store, work).catch((cause: unknown) => {
    if (!(cause instanceof SpragError && cause.code === "signer_unavailable")) throw cause;
    const message =
      "This must be signed, and no current key of the ledger lies beside the store. Pass --signing-key.";
    throw new SpragError(cause.code, message, { cause });
  });
}
