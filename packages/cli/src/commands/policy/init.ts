import { writeFile } from "node:fs/promises";
import { errorText, SpragError } from "@sprag/core";
import type { Command } from "commander";
import { examples } from "../../output/layout.js";
import { print } from "../../output/terminal.js";

const STARTER = `# yaml-language-server: $schema=./node_modules/sprag/dist/policy.schema.json

# What happens when no rule matches: allow, ask or deny.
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

/** Adds `init`. */
export function addInitCommand(program: Command): void {
  program
    .command("init")
    .description("write a commented starter policy")
    .argument("[file]", "where to write it", "sprag.yaml")
    .addHelpText("after", examples("init", "init refunds.yaml"))
    .action(async (file: string) => {
      await writeFile(file, STARTER, { flag: "wx" }).catch((cause: NodeJS.ErrnoException) => {
        const problem = cause.code === "EEXIST" ? "It exists already. Name another file." : errorText(cause);
        throw new SpragError("invalid_argument", `${file} was not written. ${problem}`, { cause });
      });
      print(`Wrote ${file}. Edit it, and then run sprag check and sprag test on it.`);
    });
}
