import { canonicalJson, SpragError } from "@sprag/core";
import type { Transaction } from "@sprag/ledger";
import { ANSWER, type Deed, FORMAT_VERSION, type LocalSigner, sign, tokenOf } from "@sprag/receipts";
import type { Engine } from "../engine.js";
import type { Roster } from "./roster.js";

/** An owner who may act, in one transaction. */
export interface Hand {
  readonly owner: string;
  /** Absent on a ledger whose owners do not sign, where `sign` gives nothing. */
  readonly roster: Roster | undefined;
  sign(deed: Deed): string | undefined;
}

/** @throws SpragError `owner_unverified` unless the key is that owner's; `wrong_owners` for a key with no owners. */
export function handOf(
  engine: Engine,
  tx: Transaction,
  roster: Roster | undefined,
  owner: string,
  signer: LocalSigner | undefined,
): Hand {
  if (!roster) {
    if (!signer) return { owner, roster, sign: () => undefined };
    throw new SpragError(
      "wrong_owners",
      "This ledger has no signed owners, so nothing would check the key. Pass owners to openFirewall, or leave the key out.",
    );
  }
  const refuse = (problem: string) => new SpragError("owner_unverified", `${problem} Nothing was recorded.`);
  const keys = Object.hasOwn(roster.owners, owner) ? roster.owners[owner] : undefined;
  if (!signer)
    throw refuse("This ledger's owners sign their actions. Pass your private key, as { key } or --key FILE.");
  if (!keys) throw refuse(`"${owner}" is not among this ledger's owners.`);
  const key = keys.find(({ kid }) => kid === signer.publicKey.kid);
  if (!key) throw refuse(`This is not a key of the owner "${owner}".`);
  const { notBefore = tx.now, notAfter = tx.now, revokedAt } = key;
  if (revokedAt !== undefined || tx.now < notBefore || tx.now > notAfter)
    throw refuse(`This key of "${owner}" is ${revokedAt === undefined ? "not valid now" : "revoked"}.`);

  return {
    owner,
    roster,
    sign(deed) {
      const payload = canonicalJson({
        ...deed,
        v: FORMAT_VERSION,
        ledger: engine.store.id,
        scope: tx.scope,
        owner,
        nonce: engine.runtime.id("ans"),
        issuedAt: tx.now,
      });
      return tokenOf(ANSWER, payload, sign(ANSWER, payload, signer));
    },
  };
}
