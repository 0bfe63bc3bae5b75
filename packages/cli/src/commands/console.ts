import type { Firewall } from "@sprag/firewall";
import type { Command } from "commander";
import { readPrivateKey } from "../input/key-files.js";
import { type OwnerOptions, ownerName, withOwnerOptions } from "../input/owner.js";
import { parseWholeNumber } from "../input/parse.js";
import { withFirewall } from "../input/store.js";
import { examples } from "../output/layout.js";
import { printResult, warn } from "../output/terminal.js";

interface ConsoleOptions extends OwnerOptions {
  readonly port?: number;
  readonly scopes?: string[];
  readonly root?: string;
  readonly signingKey?: string;
}

/** Adds `console`. */
export function addConsoleCommand(program: Command): void {
  withOwnerOptions(program.command("console"))
    .description("answer requests and see the proof in a browser")
    .option("--port <number>", "the port on loopback (default: 0, a free one)", parseWholeNumber)
    .option("--scopes <names...>", "more scopes, to switch between")
    .option("--root <folder>", "a root of runs, to show the lines that they changed")
    .option("--signing-key <file>", "the ledger's private key, to sign bundles on PostgreSQL")
    .addHelpText(
      "after",
      examples("console --store .sprag/sprag.db", "console --port 7400 --as ana --key ana.key"),
    )
    .action(serve);
}

async function serve(options: ConsoleOptions): Promise<void> {
  const { store, scope, scopes, port, root, json } = options;
  const key = options.key === undefined ? undefined : await readPrivateKey(options.key);
  const signingKey = options.signingKey === undefined ? undefined : await readPrivateKey(options.signingKey);
  // Loaded here, so that no other command pays for a web server at its start.
  const { serveConsole } = await import("@sprag/console");
  const { openArchive } = await import("@sprag/runs");

  async function untilStopped(firewall: Firewall): Promise<void> {
    const owner = await ownerName(firewall, options, key);
    const roots = root === undefined ? [] : [await openArchive(firewall, root)];
    const { url, close } = await serveConsole(firewall, { owner, scope, scopes, key, port, roots });
    const stopped = new Promise((stop) => {
      for (const name of ["SIGINT", "SIGTERM"]) process.once(name, stop);
    });
    printResult(json, { url, owner, scope }, url);
    const others = scopes ? ` and in ${scopes.map((name) => `"${name}"`).join(", ")}` : "";
    warn(
      `sprag: Whoever opens this link answers as ${owner}, in the scope "${scope}"${others}. Ctrl-C stops it.`,
    );
    await stopped;
    await close();
  }
  await withFirewall(store, untilStopped, { signingKey });
}
