import { open, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { exportBundle } from "@sprag/audit";
import { errorText, SpragError } from "@sprag/core";
import type { Command } from "commander";
import { type SigningOptions, withSigner, withSigningKey } from "../input/signing.js";
import { withStoreOptions } from "../input/store.js";
import { examples } from "../output/layout.js";
import { printAll, printResult } from "../output/terminal.js";

interface ExportOptions extends SigningOptions {
  readonly mission?: string;
  readonly out?: string;
}

const withSigningOptions = (command: Command) => withSigningKey(withStoreOptions(command));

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
