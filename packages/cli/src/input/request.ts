import { SpragError } from "@sprag/core";
import { type Firewall, ledgerOf, type PendingFilter } from "@sprag/firewall";
import { requests, type Transaction } from "@sprag/ledger";
import type { Command } from "commander";

const SHORTEST_DIGEST = 12;

interface Named {
  readonly id: string;
  readonly digest: string;
}

/**
 * The whole id and digest for the starts of them that an owner typed. What matches nothing is given back as it is, for
 * the action to refuse.
 *
 * @throws SpragError `invalid_argument` for an ambiguous id, or `digest_mismatch` for a short or ambiguous digest.
 */
export function completed(firewall: Firewall, scope: string, given: Named): Promise<Named> {
  if (given.digest.length < SHORTEST_DIGEST)
    throw new SpragError(
      "digest_mismatch",
      `Give at least the first ${SHORTEST_DIGEST} characters of the digest.`,
    );
  return ledgerOf(firewall).read(scope, async (tx) => {
    const id = await wholeId(tx, given.id);
    // Among all that it has had, since an agent could search for two wordings whose digests start alike.
    const digests = (await requests.digestsOf(tx, id)).filter((digest) => digest.startsWith(given.digest));
    if (digests.length > 1)
      throw new SpragError(
        "digest_mismatch",
        `The request ${id} has had several digests that start so. Review it again, and give the whole digest.`,
      );
    return { id, digest: digests[0] ?? given.digest };
  });
}

/** The whole id for the start of an open request's. @throws SpragError `invalid_argument` if it is ambiguous. */
export function completedId(firewall: Firewall, scope: string, given: string): Promise<string> {
  return ledgerOf(firewall).read(scope, (tx) => wholeId(tx, given));
}

async function wholeId(tx: Transaction, given: string): Promise<string> {
  const isWhole = given === "" || (await requests.get(tx, given)) !== undefined;
  const open = isWhole
    ? []
    : [...(await requests.withStatus(tx, "pending")), ...(await requests.withStatus(tx, "approved"))];
  const ids = open.map(({ id }) => id).filter((id) => id.startsWith(given));
  if (ids.length > 1) {
    const some = `${ids.slice(0, 5).join(", ")}${ids.length > 5 ? " and more" : ""}`;
    throw new SpragError(
      "invalid_argument",
      `${ids.length} requests start with ${given}: ${some}. Give more of the id.`,
    );
  }
  return ids[0] ?? given;
}

/** Adds the options that choose among the waiting requests. */
export function withPendingFilter(command: Command): Command {
  return command
    .option("--mine", "only those that you may approve now")
    .option("--mission <name>", "only this mission's")
    .option("--effect <types...>", "only those of these effects or globs")
    .option("--target <target>", "only those on this target")
    .option("--search <words>", "only those whose description, params, targets or mission have these words");
}

/** The filter among a command's other options. */
export function pendingFilterOf({ mine, mission, effect, target, search }: PendingFilter): PendingFilter {
  return { mine, mission, effect, target, search };
}
