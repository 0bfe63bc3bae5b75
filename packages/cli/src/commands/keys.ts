import { SpragError } from "@sprag/core";
import { type Firewall, type OwnerKeys, owner, revokeKey, rotateKey } from "@sprag/firewall";
import {
  generateSigningKey,
  type Jwk,
  type PublicJwk,
  publicKeyOf,
  type TrustedOwners,
} from "@sprag/receipts";
import type { Command } from "commander";
import { writePrivateKey } from "../input/key-files.js";
import { asOwner, type OwnerOptions, withOwnerOptions } from "../input/owner.js";
import { parseDuration } from "../input/parse.js";
import { readKeys } from "../input/proof-files.js";
import { type StoreOptions, withFirewall, withStoreOptions } from "../input/store.js";
import { countText, examples, table, timeText } from "../output/layout.js";
import { printJson, printResult } from "../output/terminal.js";

function standingOf({ notBefore, notAfter, revokedAt }: PublicJwk): string {
  if (revokedAt !== undefined) return `revoked at ${timeText(revokedAt)}`;
  const from = notBefore === undefined ? [] : [`from ${timeText(notBefore)}`];
  const until = notAfter === undefined ? [] : [`until ${timeText(notAfter)}`];
  return [notAfter === undefined ? "current" : "signs", ...from, ...until].join(" ");
}

function ownersOf(firewall: Firewall): Promise<OwnerKeys | undefined> {
  return owner(firewall, "reader").owners();
}

/** Adds `keys` and `owners`. */
export function addKeyCommands(program: Command): void {
  const keys = program.command("keys").description("work with the keys of receipts and of owners");

  keys
    .command("generate")
    .description("make a key pair, for signingKey or for an owner")
    .option(
      "--out <file>",
      "write the private key here and print the public one (default: print the private key)",
    )
    .addHelpText("after", examples("keys generate --out ana.key > ana.pub"))
    .action(async ({ out }: { readonly out?: string }) => {
      const key = generateSigningKey();
      if (out === undefined) return printJson(key);
      await writePrivateKey(out, key);
      printJson(publicKeyOf(key, "The new key"));
    });

  withStoreOptions(keys.command("list"))
    .description("show each signing key and each owner's key, and whether it still counts")
    .addHelpText("after", examples("keys list --store .sprag/sprag.db"))
    .action(({ store, json }: StoreOptions) =>
      withFirewall(store, async (firewall) => {
        const { keys: trusted, revoked = [] } = await firewall.publicKeys();
        const signing = [...trusted, ...revoked];
        const owners = (await ownersOf(firewall)) ?? {};
        const row = (use: string) => (key: PublicJwk) => [key.kid, use, standingOf(key)];
        const rows = [
          ...signing.map(row("receipts")),
          ...Object.entries(owners).flatMap(([name, own]) => own.map(row(`owner ${name}`))),
        ];
        printResult(json, { signing, owners }, ...table([["KID", "SIGNS FOR", "STANDING"], ...rows]));
      }),
    );

  withStoreOptions(keys.command("export"))
    .description("print the ledger's public keys as a JWKS, with their validity; they serve every scope")
    .option("--owners", "print the owners' public keys instead, by name")
    .addHelpText("after", examples("keys export > keys.json", "keys export --owners > owners.json"))
    .action(async ({ store, owners }: StoreOptions & { readonly owners?: true }) => {
      const found = await withFirewall<unknown>(
        store,
        owners ? ownersOf : (firewall) => firewall.publicKeys(),
      );
      if (!found) throw new SpragError("not_found", "This ledger has no signed owners.");
      printJson(found);
    });

  withStoreOptions(keys.command("rotate"))
    .description("move to a new signing key; what the old ones signed still verifies")
    .option("--to <file>", "the next key, public or private (default: replace the key beside a SQLite file)")
    .option("--grace <duration>", "how long the old keys may still sign (default: 1d)", parseDuration)
    .addHelpText(
      "after",
      examples("keys rotate --store .sprag/sprag.db", "keys rotate --to next.pub --grace 2h"),
    )
    .action(
      async ({
        store,
        json,
        to,
        grace,
      }: StoreOptions & { readonly to?: string; readonly grace?: number }) => {
        const next = to === undefined ? undefined : await readKeys<Jwk>(to, "keys generate");
        const rotation = await withFirewall(store, (firewall) =>
          rotateKey(firewall, { to: next, graceMs: grace }),
        );
        printResult(
          json,
          rotation,
          `The signing key is now ${rotation.current.kid}.`,
          ...rotation.retired.map((key) => `${key.kid} ${standingOf(key)}.`),
          to === undefined
            ? "Running workers take it up within a minute, so give verifiers `sprag keys export` now."
            : "Give verifiers `sprag keys export`, and then restart each worker with it as signingKey.",
        );
      },
    );

  withStoreOptions(keys.command("revoke <kid>"))
    .description("mark a signing key as stolen; verifiers then refuse all that it has signed")
    // One kid in 64 starts with a dash.
    .allowUnknownOption()
    .addHelpText("after", examples("keys revoke KID --store .sprag/sprag.db"))
    .action(async (kid: string, { store, json }: StoreOptions) =>
      printResult(
        json,
        await withFirewall(store, (firewall) => revokeKey(firewall, kid)),
        `Revoked ${kid}. Workers stop signing with it within a minute.`,
        "Verifiers learn of it only from a new `sprag keys export`.",
      ),
    );

  const owners = program
    .command("owners")
    .description("change who may answer, on a ledger with signed owners");
  withOwnerOptions(owners.command("set <file>"))
    .description("sign for a new set of owners; it takes effect once more than half of the present ones have")
    .addHelpText(
      "after",
      examples("keys export --owners > owners.json", "owners set owners.json --key ana.key"),
    )
    .action(async (file: string, options: OwnerOptions) => {
      const next = await readKeys<TrustedOwners>(file, "keys export --owners");
      const vote = await asOwner(options, (voter) => voter.setOwners(next));
      printResult(
        options.json,
        vote,
        vote.missing > 0
          ? `Signed by ${vote.signedBy.join(", ")}. It waits for ${countText(vote.missing, "more owner")}.`
          : `The owners are now ${Object.keys(next).join(", ")}. Restart each process that passes owners, with these.`,
      );
    });
}
