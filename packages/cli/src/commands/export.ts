import { open, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { exportBundle } from "@sprag/audit";
import { errorText, SpragError } from "@sprag/core";
import type { Firewall } from "@sprag/firewall";
import type { Jwk } from "@sprag/receipts";
import type { Command } from "commander";
import { readPrivateKey } from "../input/key-files.js";
import { type StoreOptions, withFirewall, withStoreOptions } from "../input/store.js";
import { examples } from "../output/layout.js";
import { printAll, printResult } from "../output/terminal.js";

interface SigningOptions extends StoreOptions {
  readonly signingKey?: string;
}

interface ExportOptions extends SigningOptions {
  readonly mission?: string;
  readonly out?: string;
}

function withSigningOptions(command: Command): Command {
  return withStoreOptions(command).option(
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

async function withSigner(
  { store, signingKey }: SigningOptions,
  work: (firewall: Firewall) => Promise<void>,
): Promise<void> {
  if (signingKey !== undefined)
    return withFirewall(store, work, { signingKey: await readLedgerKey(store, signingKey) });
  return withFirewall(store, work).catch((cause: unknown) => {
    if (!(cause instanceof SpragError && cause.code === "signer_unavailable")) throw cause;
    const message =
      "This must be signed, and no current key of the ledger lies beside the store. Pass --signing-key.";
    throw new SpragError(cause.code, message, { cause });
  });
}

async function writeBundle(lines: AsyncIterable<string>, out: string): Promise<void> {
  const file = await open(out, "wx").catch((cause: unknown) => {
    throw new SpragError("invalid_argument", `${out} must be a new file: ${errorText(cause)}`, { cause });
  });
  try {
    await pipeline(lines, file.createWriteStream());
  } catch (error) {
    await rm(out);
    throw error;
  }
}

async function* trimmed(lines: AsyncIterable<string>): AsyncGenerator<string> {
  for await (const line of lines) yield line.trimEnd();
}

/** Adds `export` and `checkpoint`. */
export function addExportCommands(program: Command): void {
  const bundle = program
    .command("export")
    .description("write an audit bundle: receipts, owners' answers and a signed checkpoint")
    .option("--mission <name>", "only this mission, under its signed head")
    .option("--out <file>", "a new file to write (default: standard output)");
  withSigningOptions(bundle)
    .addHelpText("after", examples("export > audit.jsonl", "export --mission ticket-7 --out ticket-7.jsonl"))
    .action((options: ExportOptions) =>
      withSigner(options, (firewall) => {
        const lines = exportBundle(firewall, { scope: options.scope, mission: options.mission });
        return options.out === undefined ? printAll(trimmed(lines)) : writeBundle(lines, options.out);
      }),
    );

  const checkpoint = program
    .command("checkpoint")
    .description("print a signed Merkle root of a scope's receipts, for someone else to keep");
  withSigningOptions(checkpoint)
    .addHelpText("after", examples("checkpoint > monday.jws"))
    .action((options: SigningOptions) =>
      withSigner(options, async (firewall) => {
        const jws = await firewall.checkpoint({ scope: options.scope });
        printResult(options.json, { jws, type: "checkpoint" }, jws);
      }),
    );
}
