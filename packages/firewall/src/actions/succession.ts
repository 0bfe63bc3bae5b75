import { digestOf, SpragError } from "@sprag/core";
import { WHOLE_LEDGER } from "@sprag/ledger";
import type { LocalSigner, TrustedOwners } from "@sprag/receipts";
import type { Engine } from "../engine/engine.js";
import { adminsIn } from "../engine/policy-version.js";
import { votersFor } from "../owners/pin.js";
import { checkOwners } from "../owners/roster.js";
import { requireAdmin } from "./approvers.js";

/** How a change of owners stands. */
export interface OwnersVote {
  /** The owners who have signed for it. */
  readonly signedBy: readonly string[];
  /** How many more must. At 0, the ledger has the new owners. */
  readonly missing: number;
}

export function voteForOwners(
  engine: Engine,
  name: string,
  signer: LocalSigner | undefined,
  next: TrustedOwners,
): Promise<OwnersVote> {
  const owners = checkOwners(next);
  const digest = digestOf(owners);
  return engine.write(WHOLE_LEDGER, async (tx) => {
    const term = await engine.owners.term(tx);
    if (!term)
      throw new SpragError(
        "wrong_owners",
        "This ledger has no signed owners. Pin the first by passing owners to openFirewall.",
      );
    // A vote for the present owners changes nothing, except that it takes back its owner's earlier one.
    const stays = term.roster.digest === digest;
    if (stays && !term.votes.has(name)) return { signedBy: [], missing: 0 };
    const vote = term.voters.signerFor(tx, name, signer).sign({
      action: "set_owners",
      replaces: term.number,
      owners,
    });
    const earlier = votersFor(term, digest);
    // It takes a majority of all owners, so the others may second what an admin has signed for.
    const admins = await adminsIn(tx, engine.policy);
    if (!stays && !earlier.some((voter) => admins?.includes(voter)))
      requireAdmin({ owner: name, admins }, "propose new owners");
    if (vote !== undefined && !earlier.includes(name)) await engine.owners.add(tx, vote);
    if (stays) return { signedBy: [], missing: 0 };
    const signedBy = [...new Set([...earlier, name])];
    return { signedBy, missing: term.majority - signedBy.length };
  });
}
