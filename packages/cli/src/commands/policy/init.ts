import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { clip, errorText, SpragError } from "@sprag/core";
import type { Treatment } from "@sprag/policy";
import { type Command, Option } from "commander";
import { EXIT } from "../../output/exit.js";
import { commandLine } from "../../output/follow-up.js";
import { countText, examples, table } from "../../output/layout.js";
import { print, warn } from "../../output/terminal.js";
import { endingServers, timeoutOption } from "../mcp/listing.js";
import { CODING_STARTER } from "./coding-starter.js";

const STARTER = `# What happens when no rule matches: allow, ask or deny.
default: ask

# With observe, what the policy would stop is recorded and runs.
mode: enforce

# An effect is what changes in the world, whichever tool asks for it.
effects:
  payment.refund:
    params:
      order: string
      cents: { type: integer, min: 1 }
    target: '"order/" + params.order'

# How a tool's arguments become an effect. A tool that is not listed is the effect mcp.<tool>.
tools:
  refund_order:
    effect: payment.refund
    params: { order: args.orderId, cents: args.cents }

# Tools that only read. Only deny rules apply to them.
pass: [get_order]

# deny beats ask, and ask beats allow, in any order. Conditions are CEL.
rules:
  - name: small-refunds
    effect: payment.refund
    when: params.cents <= 5000
    action: allow
  - name: no-deleting
    effect: mcp.delete_*
    action: deny
    message: Deleting is not part of this job.

# Budgets hold across processes and restarts.
limits:
  - { name: daily-refunds, effect: payment.refund, max: 100000, window: 1d, amount: params.cents }

# Stops calls to a tool that keeps failing.
breakers:
  - { name: failing-tool, effect: "*", failures: 3, coolDown: 1m, per: tool }

# \`sprag test\` makes these calls in order. No tool runs.
tests:
  - name: small refunds run, and large ones wait for an owner
    calls:
      - { tool: refund_order, args: { orderId: A1, cents: 900 }, expect: allow }
      - { tool: refund_order, args: { orderId: A2, cents: 9000 }, expect: ask, answer: approve }
      - { tool: refund_order, args: { orderId: A2, cents: 9000 }, expect: allow }
  - name: reading is free, and deleting is not allowed
    calls:
      - { tool: get_order, args: { orderId: A1 }, expect: allow }
      - { tool: delete_order, args: { orderId: A1 }, expect: block, by: no-deleting }
`;

const EXISTS = "It exists already. Name another file.";

const TREATMENTS: Readonly<Record<Treatment, string>> = {
  preset: "filesystem preset",
  read: "passes: it only reads",
  destructive: "asks: it may destroy",
  additive: "asks: it adds",
  odd: "asks: no key can name it",
};

const SCHEMA = "./node_modules/sprag/dist/policy.schema.json";

/** An editor is pointed to the schema only where the project has it, which it does not after a global install. */
async function write(file: string, text: string): Promise<void> {
  const schema = existsSync(join(dirname(file), SCHEMA))
    ? `# yaml-language-server: $schema=${SCHEMA}\n\n`
    : "";
  await writeFile(file, schema + text, { flag: "wx" }).catch((cause: NodeJS.ErrnoException) => {
    const problem = cause.code === "EEXIST" ? EXISTS : errorText(cause);
    throw new SpragError("invalid_argument", `${file} was not written. ${problem}`, { cause });
  });
}

async function draftFrom(config: string, file: string, timeoutMs: number): Promise<void> {
  // Servers can take long to start, so this is said first.
  if (existsSync(file)) throw new SpragError("invalid_argument", `${file} was not written. ${EXISTS}`);
  const [{ listServers }, { draftPolicy }] = await Promise.all([
    import("@sprag/mcp"),
    import("@sprag/policy"),
  ]);
  const { yaml, servers } = await draftPolicy(
    await endingServers(() => listServers(config, timeoutMs)),
    file,
  );
  for (const { server, tools, failure } of servers) {
    if (failure !== undefined)
      print(`${server}: its tools were not listed, so the default applies. ${failure}`);
    else print(`${server}: ${countText(tools.length, "tool")}`);
    print(...table(tools.map(({ name, treatment }) => [`  ${clip(name, 130)}`, TREATMENTS[treatment]])));
  }
  if (servers.every(({ failure }) => failure !== undefined)) {
    process.exitCode = EXIT.refused;
    return warn(
      `sprag: No server listed its tools, so ${file} was not written. Try a server's command by hand, or a longer --timeout.`,
    );
  }
  await write(file, yaml);
  print(
    `Wrote ${file}. Read it, and then run: ${commandLine("install", "--config", config, "--policy", file)}`,
  );
}

/** Adds `init`. */
export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("write a commented starter policy, or draft one for an MCP client's servers")
    .argument("[file]", "where to write it", "sprag.yaml")
    .option("--from <config>", "an MCP client's file: start its servers, and draft a policy for their tools")
    .addOption(
      new Option("--preset <name>", "start from a policy for coding agents")
        .choices(["coding"])
        .conflicts("from"),
    )
    .addOption(timeoutOption())
    .addHelpText(
      "after",
      examples("init", "init refunds.yaml", "init --preset coding", "init --from .mcp.json"),
    )
    .action(
      async (
        file: string,
        { from, preset, timeout }: { from?: string; preset?: "coding"; timeout: number },
      ) => {
        if (from !== undefined) return draftFrom(from, file, timeout * 1000);
        await write(file, preset ? CODING_STARTER : STARTER);
        if (preset)
          return print(
            `Wrote ${file}. Read it, and then run: sprag install --host claude (or codex, or gemini)`,
          );
        print(`Wrote ${file}. Edit it, and then run sprag check and sprag test on it.`);
      },
    );
}
