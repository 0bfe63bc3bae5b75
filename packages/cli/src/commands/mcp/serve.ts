import type { Command } from "commander";
import { storeOption } from "../../input/default-store.js";
import { readPrivateKey } from "../../input/key-files.js";
import { examples } from "../../output/layout.js";
import { warn } from "../../output/terminal.js";

interface ServeOptions {
  readonly policy: string;
  readonly store: string;
  readonly signingKey?: string;
}

/** Adds `serve`. */
export function addServeCommand(program: Command): void {
  program
    .command("serve")
    .summary("offer a runbook as MCP tools")
    .description(
      "Serves a policy's steps on standard input and output, as read_sop, validate_step, execute_step and read_lessons. A step is checked and recorded. Nothing else is run.",
    )
    .requiredOption("--policy <file>", "a policy file with steps")
    .addOption(storeOption())
    .option("--signing-key <file>", "a private JWK; PostgreSQL needs one")
    .addHelpText("after", examples("serve --policy runbook.yaml --store .sprag/sprag.db"))
    .action(async ({ policy, store, signingKey }: ServeOptions) => {
      const { loadFile } = await import("@sprag/policy");
      const { serveRunbook } = await import("@sprag/mcp");
      await serveRunbook(await loadFile(policy), {
        store,
        secretKey: process.env.SPRAG_SECRET_KEY,
        signingKey: signingKey === undefined ? undefined : await readPrivateKey(signingKey),
        version: program.version() ?? "",
        onError: (error) => warn(`sprag: ${error.message}`),
      });
    });
}
