import { SpragError } from "@sprag/core";
import { type Firewall, ledgerOf } from "@sprag/firewall";
import { requests } from "@sprag/ledger";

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
    const isWhole = given.id === "" || (await requests.get(tx, given.id)) !== undefined;
    const open = isWhole
      ? []
      : [...(await requests.withStatus(tx, "pending")), ...(await requests.withStatus(tx, "approved"))];
    const ids = open.map(({ id }) => id).filter((id) => id.startsWith(given.id));
    if (ids.length > 1) {
      const some = `${ids.slice(0, 5).join(", ")}${ids.length > 5 ? " and more" : ""}`;
      throw new SpragError(
        "invalid_argument",
        `${ids.length} requests start with ${given.id}: ${some}. Give more of the id.`,
      );
    }
    const [id = given.id] = ids;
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
