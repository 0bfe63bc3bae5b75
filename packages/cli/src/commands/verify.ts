import { storedReceipts } from "@sprag/audit";
import { SpragError } from "@sprag/core";
import { type Firewall, ledgerOf, type MissionFilter } from "@sprag/firewall";
import {
  type Findings,
  type Jwks,
  type Progress,
  type TrustedOwners,
  type VerifyEvidenceOptions,
  verifyAnswer,
  verifyEvidence,
  verifyStored,
} from "@sprag/receipts";
import { type Command, Option } from "commander";
import { readBytes, readCheckpoint, readKeys } from "../input/proof-files.js";
import { type StoreOptions, withFirewall, withStoreOptions } from "../input/store.js";
import { countText, examples } from "../output/layout.js";
import { printResult, warn } from "../output/terminal.js";

interface VerifyFlags extends StoreOptions {
  readonly keys?: string;
  readonly owners?: string;
  readonly mission?: string;
  readonly since?: string;
  readonly allScopes?: boolean;
  readonly complete?: boolean;
  readonly acceptRevoked?: boolean;
}

const PROGRESS_EVERY = 10_000;

const NO_RECEIPTS: Findings = {
  kind: "receipts",
  count: 0,
  missions: 0,
  statuses: { verified: 0, unverified: 0, mismatch: 0, failed: 0, unknown: 0 },
  attempts: { verified: 0, unverified: 0, mismatch: 0, failed: 0, unknown: 0 },
  answers: 0,
  summary: "The store has no receipt that matches, so there is nothing to prove.",
  proved: [],
  notProved: [],
  heads: [],
};

function onProgress({ receipts, total }: Omit<Progress, "bytes">): void {
  if (receipts % PROGRESS_EVERY === 0) warn(`Checked ${receipts}${total ? ` of ${total}` : ""} receipts…`);
}

async function proveStore(
  firewall: Firewall,
  filter: MissionFilter & { readonly scope: string },
  { keys, owners }: Partial<Pick<VerifyEvidenceOptions, "keys" | "owners">>,
): Promise<Findings> {
  // Counted first, so that a call which settles meanwhile cannot look like a lost receipt.
  let settlements = 0;
  for await (const event of firewall.history(filter)) {
    if (event.type === "settled") settlements++;
    // An answer such as a decline is in no receipt.
    if (owners && "signed" in event && event.signed !== undefined)
      await verifyAnswer(event.signed, { owners });
  }
  const { scope, mission } = filter;
  const findings = await verifyStored(
    storedReceipts(ledgerOf(firewall), scope, mission),
    { ledger: firewall.ledgerId, scope },
    {
      keys: keys ?? (await firewall.publicKeys()),
      owners,
      onReceipt: (receipts) => onProgress({ receipts }),
    },
  );
  const count = findings.count + (findings.erased ?? 0);
  if (count < settlements) {
    throw new SpragError(
      "broken_chain",
      `The history has ${countText(settlements, "settlement")}, but the store has ${countText(count, "receipt")}.`,
    );
  }
  if (count === 0) return NO_RECEIPTS;
  const ownKeys = keys ? [] : ["That the store's keys are yours. Pass --keys with a copy that you trust."];
  return {
    ...findings,
    proved: [...findings.proved, "The store has as many receipts as its history has settlements."],
    notProved: [...findings.notProved, ...ownKeys],
  };
}

function describeFindings({ summary, proved, notProved }: Findings): string[] {
  const points = (label: string, sentences: readonly string[]) =>
    sentences.map((sentence) => `${label}: ${sentence.charAt(0).toLowerCase()}${sentence.slice(1)}`);
  return [summary, ...points("Proved", proved), ...points("Not proved", notProved)];
}

function withHint(error: unknown): never {
  if (!(error instanceof SpragError && error.code === "key_revoked")) throw error;
  const hint =
    "In a bundle that a trusted key has signed, --accept-revoked takes such receipts on that key's word.";
  throw new SpragError(error.code, `${error.message} ${hint}`, { cause: error });
}

async function prove(file: string | undefined, flags: VerifyFlags, command: Command): Promise<Findings> {
  const { store, mission, allScopes, complete, acceptRevoked } = flags;
  const keys = flags.keys === undefined ? undefined : await readKeys<Jwks>(flags.keys, "keys export");
  const owners =
    flags.owners === undefined
      ? undefined
      : await readKeys<TrustedOwners>(flags.owners, "keys export --owners");
  if (file === undefined) {
    if (allScopes)
      command.error("error: --all-scopes needs a file; `sprag doctor` checks every scope of a store");
    if (complete || acceptRevoked || flags.since !== undefined)
      command.error(
        "error: --since, --complete and --accept-revoked need a bundle; `sprag export` makes one",
      );
    return withFirewall(store, (firewall) =>
      proveStore(firewall, { scope: flags.scope, mission }, { keys, owners }),
    );
  }
  if (keys === undefined) command.error("error: a file needs --keys; `sprag keys export` makes them");
  const scope = command.getOptionValueSource("scope") === "default" ? undefined : flags.scope;
  const since = flags.since === undefined ? undefined : await readCheckpoint(flags.since);
  const findings = await verifyEvidence(readBytes(file), {
    keys,
    owners,
    scope,
    mission,
    since,
    complete,
    acceptRevoked,
    onProgress,
  });
  if (!allScopes) checkScopes(findings, flags.scope);
  return findings;
}

/** What is said of a bundle names its scope. What is said of loose receipts does not, so they must be of this one. */
function checkScopes({ receipt, heads = [] }: Findings, scope: string): void {
  const other = (receipt ? [receipt] : heads).find((found) => found.scope !== scope);
  if (!other) return;
  throw new SpragError(
    "wrong_scope",
    `The file has a receipt of the scope ${JSON.stringify(other.scope)}. Name that with --scope, or pass --all-scopes.`,
  );
}

/** Adds `verify`. */
export function addVerifyCommand(program: Command): void {
  const verify = program
    .command("verify")
    .description("check a bundle, a file of receipts or a store's receipts, and say what that proves")
    .argument("[file]", "a bundle, or receipts one a line, to check offline; - is standard input")
    .option("--keys <file>", "the JWKS to trust (default: the store's own; a file needs it)")
    .option("--owners <file>", "the owners' public keys, to check their answers too")
    .option("--mission <name>", "only this mission")
    .addOption(new Option("--all-scopes", "accept a file of receipts of any tenants").conflicts("scope"))
    .option("--since <file>", "an earlier bundle or checkpoint, which the bundle must continue")
    .option("--complete", "refuse a file that is not a bundle")
    .option(
      "--accept-revoked",
      "take a revoked key's receipts on the word of the key that signed the bundle",
    );
  withStoreOptions(verify)
    .addHelpText(
      "after",
      examples(
        "verify audit.jsonl --keys keys.json",
        "verify june.jsonl --keys keys.json --since may.jsonl",
        "verify --store .sprag/sprag.db",
      ),
    )
    .action(async (file: string | undefined, flags: VerifyFlags) => {
      const findings = await prove(file, flags, verify).catch(withHint);
      printResult(flags.json, findings, ...describeFindings(findings));
    });
}
