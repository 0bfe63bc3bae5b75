// The runbook: back up, validate, and only then drop. A step counts when a read confirms it, never on a tool's word.
import { defineEffect, governed, openFirewall } from "sprag";
import { z } from "zod";
import type { Databases } from "./databases.js";

const params = z.object({ database: z.enum(["prod", "staging"]) });

type Args = z.infer<typeof params>;

export async function openRunbook(store: string, databases: Databases) {
  const onDatabase = {
    params,
    target: ({ database }: Args) => `database/${database}`,
    read: ({ database }: Args) => ({
      live: databases.contents(database, "live"),
      backup: databases.contents(database, "backup"),
      restored: databases.contents(database, "restored"),
    }),
  };
  const backUp = defineEffect({
    ...onDatabase,
    type: "database.back_up",
    expect: (_params, before) => ({ backup: before.live }),
    onRepeat: "run",
  });
  const validate = defineEffect({
    ...onDatabase,
    type: "database.validate_backup",
    expect: (_params, before) => ({ restored: before.live }),
    onRepeat: "run",
  });
  const drop = defineEffect({ ...onDatabase, type: "database.drop", expect: () => ({ live: "absent" }) });

  const firewall = await openFirewall({
    store,
    effects: [backUp, validate, drop],
    policy: {
      // Kept per target, so that a backup of staging never unlocks production.
      states: {
        backup_taken: { per: "target", ttl: "1h" },
        backup_validated: { per: "target", ttl: "1h" },
      },
      steps: [
        { name: "take_backup", effect: backUp, establishes: ["backup_taken"] },
        {
          name: "validate_backup",
          effect: validate,
          requires: ["backup_taken"],
          establishes: ["backup_validated"],
        },
        { name: "drop_prod_db", effect: drop, consumes: ["backup_validated"] },
      ],
      // Steps only restrict, and rules still decide. What no rule allows waits for an owner.
      rules: [
        {
          name: "sound-database",
          effect: [backUp, validate],
          action: "allow",
          when: ({ before }) => before.live !== "absent" && before.live !== "corrupt",
        },
        // The data or its backup may have changed since the validation.
        {
          name: "backup-is-current",
          effect: drop,
          action: "allow",
          when: ({ before }) => before.backup === before.live,
        },
      ],
    },
  });

  return {
    firewall,
    takeBackup: governed(
      firewall,
      { tool: "take_backup", effect: (args: Args) => backUp(args) },
      (_args, attempt) => databases.backUp(attempt.params.database),
    ),
    validateBackup: governed(
      firewall,
      { tool: "validate_backup", effect: (args: Args) => validate(args) },
      (_args, attempt) => databases.restoreOnTrial(attempt.params.database),
    ),
    dropProdDb: governed(
      firewall,
      { tool: "drop_prod_db", effect: (_args: object) => drop({ database: "prod" }) },
      (_args, attempt) => databases.drop(attempt.params.database),
    ),
  };
}
