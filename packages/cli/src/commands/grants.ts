import type { Constraints, Grant } from "@sprag/core";
import type { Firewall } from "@sprag/firewall";
import type { Command } from "commander";
import { asOwner, type OwnerOptions, withOwnerOptions } from "../input/owner.js";
import { parseConstraints, parseDeadline, parseWholeNumber } from "../input/parse.js";
import { withStoreOptions } from "../input/store.js";
import { followUp } from "../output/follow-up.js";
import { card, examples, timeText } from "../output/layout.js";
import { printResult, warn } from "../output/terminal.js";
import { ownerList } from "./owner-list.js";

interface GrantFlags extends OwnerOptions {
  readonly maxUses: number;
  readonly until: number;
  readonly where?: Constraints;
  readonly mission?: string;
}

function describeGrant(command: Command, grant: Grant): string[] {
  const { id, owner, at, effect, where, mission, uses, maxUses, until } = grant;
  return card(`Grant ${id}, by ${owner} at ${timeText(at)}`, [
    ["effect", effect.join(", ")],
    ["where", JSON.stringify(where)],
    ["holds in", mission === undefined ? "every mission" : `the mission ${mission}`],
    ["used", `${uses} of ${maxUses}`],
    ["until", timeText(until)],
    ["revoke", followUp(command, "revoke", id)],
  ]);
}

/** Whether there is any event but those of grants, which a mistyped name has too. */
async function hasHistory(firewall: Firewall, scope: string, mission: string | undefined): Promise<boolean> {
  for await (const { type } of firewall.history({ scope, mission }))
    if (type !== "granted" && type !== "revoked") return true;
  return false;
}

/** Adds `grant`, `grants` and `revoke`. */
export function addGrantCommands(program: Command): void {
  const grant = program
    .command("grant")
    .description("give a standing approval; it never overrides a block")
    .argument("<effect...>", "effect types or globs")
    .requiredOption("--max-uses <count>", "how many attempts it serves", parseWholeNumber)
    .requiredOption("--until <when>", "a time with a zone, or a duration from now such as 8h", parseDeadline)
    .option("--where <json>", "only effects whose params fit these constraints", parseConstraints)
    .option("--mission <name>", "only in this mission");
  withOwnerOptions(grant)
    .addHelpText(
      "after",
      examples(
        `grant payment.refund --where '{"cents":{"max":20000}}' --max-uses 5 --until 8h`,
        "grant 'file.*' --mission ticket-7 --max-uses 20 --until 2027-01-04T18:00:00Z",
      ),
    )
    .action(async (effect: string[], options: GrantFlags) => {
      const { scope, where, mission, maxUses, until } = options;
      const given = await asOwner(options, async (owner, { firewall }) => {
        const given = await owner.grant({ effect, where, mission, maxUses, until });
        // A grant may come before the first call, so a name that is new is no error.
        if (!(await hasHistory(firewall, scope, mission))) {
          const place = `${mission === undefined ? "" : `the mission "${mission}" of `}the scope "${scope}"`;
          warn(`Warning: nothing has happened in ${place} yet. If the name is mistyped, revoke this grant.`);
        }
        return given;
      });
      printResult(options.json, given, ...describeGrant(grant, given));
    });

  withStoreOptions(program.command("grants"))
    .description("list the grants that can still be used")
    .addHelpText("after", examples("grants --scope acme"))
    .action(ownerList((owner) => owner.grants(), describeGrant, "No grant can be used"));

  withOwnerOptions(program.command("revoke <id>"))
    .description("end a grant")
    .addHelpText("after", examples("revoke ID --as ana"))
    .action(async (id: string, options: OwnerOptions) => {
      await asOwner(options, (owner) => owner.revoke(id));
      printResult(options.json, { revoked: id }, `Revoked ${id}.`);
    });
}
