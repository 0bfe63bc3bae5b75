import { type SettledStatus, SpragError } from "@sprag/core";
import type { Firewall, MissionFilter } from "@sprag/firewall";
import { type ChainHead, type Jwks, type ReceiptClaims, verifyChain } from "@sprag/receipts";
import type { Command } from "commander";
import { countText, examples } from "../layout.js";
import { type Found, readKeys, readReceipts } from "../proof-files.js";
import { type StoreOptions, withFirewall, withStoreOptions } from "../store.js";
import { printResult } from "../terminal.js";

interface VerifyFlags extends StoreOptions {
  readonly keys?: string;
  readonly mission?: string;
}

interface Proof {
  readonly count: number;
  readonly statuses: Readonly<Record<SettledStatus, number>>;
  readonly heads: readonly ChainHead[];
}

async function prove(receipts: AsyncIterable<Found>, keys: Jwks): Promise<Proof> {
  const statuses = { verified: 0, unverified: 0, mismatch: 0, failed: 0, unknown: 0 };
  let checking: string | undefined;
  async function* counted() {
    for await (const [jws, place] of receipts) {
      checking = place;
      yield jws;
      // verifyChain asks for the next receipt only when this one has passed, so its payload can be believed.
      checking = undefined;
      const claims: ReceiptClaims = JSON.parse(Buffer.from(jws.split(".")[1] ?? "", "base64url").toString());
      statuses[claims.status]++;
    }
  }
  try {
    return { ...(await verifyChain(counted(), { keys })), statuses };
  } catch (cause) {
    if (!(cause instanceof SpragError) || checking === undefined) throw cause;
    throw new SpragError(cause.code, `${checking}: ${cause.message}`, { cause });
  }
}

async function proveStore(firewall: Firewall, filter: MissionFilter, keys: Jwks | undefined): Promise<Proof> {
  // Counted first, so that a call which settles meanwhile cannot look like a lost receipt.
  let settlements = 0;
  for await (const { type } of firewall.history(filter)) if (type === "settled") settlements++;
  async function* stored(): AsyncGenerator<Found> {
    let count = 0;
    for await (const jws of firewall.receipts(filter)) yield [jws, `Stored receipt ${++count}`];
  }
  const proof = await prove(stored(), keys ?? (await firewall.publicKeys()));
  if (proof.count >= settlements) return proof;
  throw new SpragError(
    "broken_chain",
    `The history has ${countText(settlements, "settlement")}, but the store has ${countText(proof.count, "receipt")}.`,
  );
}

/** `only` is what the command line asks every receipt to be of. */
async function proveFile(file: string, keys: Jwks, only: MissionFilter): Promise<Proof> {
  const proof = await prove(readReceipts(file), keys);
  if (proof.count === 0)
    throw new SpragError("broken_chain", `${file} holds no receipt, so it proves nothing.`);
  for (const name of ["scope", "mission"] as const) {
    const stray = only[name] !== undefined && proof.heads.find((head) => head[name] !== only[name]);
    if (stray) {
      throw new SpragError(
        "wrong_scope",
        `${file} has receipts of the ${name} "${stray[name]}", not "${only[name]}".`,
      );
    }
  }
  return proof;
}

function describeProof({ count, heads, statuses }: Proof, file?: string, keysFile?: string): string[] {
  if (count === 0) return ["The store has no receipt that matches, so there is nothing to prove."];
  const counts = Object.entries(statuses).map(([status, times]) => `${times} ${status}`);
  return [
    `Checked ${countText(count, "receipt")} in ${countText(heads.length, "mission")}: ${counts.join(", ")}.`,
    `Proved: each is unchanged, and signed by a key in ${keysFile ?? "the store"}.`,
    "Proved: each mission's receipts follow in order from its first, with no gap.",
    ...(file === undefined ? ["Proved: the store has as many receipts as its history has settlements."] : []),
    file === undefined
      ? "Not proved: that nobody cut the history and the receipts alike. Compare the heads of --json with an earlier copy."
      : "Not proved: that no mission, or end of one, was left out. Compare the heads of --json with an earlier copy.",
    ...(keysFile === undefined
      ? ["Not proved: that the store's keys are yours. Pass --keys with a copy that you trust."]
      : []),
  ];
}

/** Adds `verify`. */
export function addVerifyCommand(program: Command): void {
  const verify: Command = program
    .command("verify")
    .description("check the signatures and chains of a store's receipts, or of a file's")
    .argument("[file]", "receipts to check offline, one JWS a line; - is standard input")
    .option("--keys <file>", "the JWKS to trust (default: the store's own; a file needs it)")
    .option("--mission <name>", "only this mission");
  withStoreOptions(verify)
    .addHelpText("after", examples("verify --store sprag.db", "verify receipts.txt --keys keys.json"))
    .action(async (file: string | undefined, options: VerifyFlags) => {
      const { store, scope, mission } = options;
      const keys = options.keys === undefined ? undefined : await readKeys(options.keys);
      let proof: Proof;
      if (file === undefined) {
        proof = await withFirewall(store, (firewall) => proveStore(firewall, { scope, mission }, keys));
      } else {
        if (keys === undefined)
          verify.error("error: a file of receipts needs --keys; `sprag keys export` makes them");
        const scopeGiven = verify.getOptionValueSource("scope") !== "default";
        proof = await proveFile(file, keys, { scope: scopeGiven ? scope : undefined, mission });
      }
      printResult(options.json, proof, ...describeProof(proof, file, options.keys));
    });
}
