import { type Runtime, SpragError } from "@sprag/core";
import { meta, type Store, type Transaction } from "@sprag/ledger";
import type { PublicJwk, Signer } from "@sprag/receipts";
import { isCurrent } from "../owners/roster.js";
import { readableSigner } from "./signing-key.js";

/** How long a running worker may take to learn that its key was rotated or revoked. */
export const KEY_CHECK_MS = 60_000;

/** Why a key may not sign a token of that date, as the rest of a sentence. */
export function barToSigning({ notAfter, revokedAt }: PublicJwk, at: number): string | undefined {
  if (revokedAt !== undefined) return "is revoked";
  return notAfter !== undefined && at > notAfter ? "was rotated out" : undefined;
}

/** A process's signing key, with what the ledger last said of it. */
export class Keyring {
  #signer: Signer | undefined;
  #listed: PublicJwk | undefined;
  #checkedAt: number;

  /** `follows` is the store whose own key this is. A rotation replaces that file, and the process takes it up. */
  constructor(
    private readonly runtime: Runtime,
    held?: { readonly signer: Signer; readonly listed: PublicJwk },
    private readonly follows?: Store,
  ) {
    this.#signer = held?.signer;
    this.#listed = held?.listed;
    this.#checkedAt = runtime.elapsed();
  }

  get isDue(): boolean {
    return this.#signer !== undefined && this.runtime.elapsed() - this.#checkedAt >= KEY_CHECK_MS;
  }

  async refresh(tx: Transaction): Promise<void> {
    const keys = await meta.publicKeys<PublicJwk>(tx);
    const entryOf = (signer?: Signer) => keys.find(({ kid }) => kid === signer?.publicKey.kid);
    this.#listed = entryOf(this.#signer) ?? this.#listed;
    const next =
      this.follows && this.#listed && !isCurrent(this.#listed) ? readableSigner(this.follows) : undefined;
    const listed = entryOf(next);
    if (listed) [this.#signer, this.#listed] = [next, listed];
    this.#checkedAt = this.runtime.elapsed();
  }

  /** The signer for a token of that date, unless no verifier would take what it signed. */
  signerAt(at: number): Signer | undefined {
    return this.#listed && barToSigning(this.#listed, at) ? undefined : this.#signer;
  }

  /** @throws SpragError `signer_unavailable` */
  require(at: number): Signer {
    const signer = this.signerAt(at);
    if (signer) return signer;
    const bar = this.#listed && barToSigning(this.#listed, at);
    throw new SpragError(
      "signer_unavailable",
      bar
        ? `This process's signing key ${bar}. Restart it with the current signingKey.`
        : "This process has no signing key. Pass signingKey to openFirewall.",
    );
  }
}
