import { SpragError, sha256Hex } from "@sprag/core";
import { read } from "./claims.js";
import { RECEIPTS, type ReceiptClaims } from "./receipt.js";
import { checkOptions } from "./subject.js";
import type { Keys } from "./trust.js";

/** The last receipt that was seen of one mission. */
export interface ChainHead {
  readonly ledger: string;
  readonly scope: string;
  readonly mission: string;
  readonly seq: number;
  readonly hash: string;
}

/** An erased receipt no longer says which came before it. The next one still names its digest. */
export const ERASED_LINK: unique symbol = Symbol("erased");

type Link = Omit<ChainHead, "hash"> & { readonly prev: ReceiptClaims["prev"] | typeof ERASED_LINK };

/** Follows the chains of interleaved missions. */
export class Chains {
  readonly #heads = new Map<string, ChainHead>();
  /** The chains that have ended, each as 128 bits of its name's digest. None may start again. */
  readonly #ended = new Set<bigint>();

  /** The heads of the chains that have not ended. */
  get heads(): ChainHead[] {
    return [...this.#heads.values()];
  }

  /** `hash` is the digest of the payload. After its `last` receipt, a chain takes about 65 bytes. */
  add({ ledger, scope, mission, seq, prev }: Link, hash: string, last = false): void {
    const chain = JSON.stringify([ledger, scope, mission]);
    const head = this.#heads.get(chain);
    if (!head && this.#ended.size > 0 && this.#ended.has(shortDigest(chain))) {
      throw new SpragError(
        "broken_chain",
        `The mission ${JSON.stringify(mission)} has another receipt after its last. Its chain was started again.`,
      );
    }
    const due = (head?.seq ?? 0) + 1;
    if (seq !== due || (prev !== ERASED_LINK && prev !== (head?.hash ?? null))) {
      const fault =
        seq === due ? "follows another receipt than the one before it" : `stands where number ${due} should`;
      throw new SpragError(
        "broken_chain",
        `Receipt number ${seq} of the mission ${JSON.stringify(mission)} ${fault}.`,
      );
    }
    if (last) {
      this.#heads.delete(chain);
      this.#ended.add(shortDigest(chain));
    } else this.#heads.set(chain, { ledger, scope, mission, seq, hash });
  }
}

const shortDigest = (text: string) => BigInt(`0x${sha256Hex(text).slice(0, 32)}`);

/**
 * Checks every signature, and that each mission's receipts start at the first and follow in order with no
 * gap. Missions may be interleaved. Receipts cut from the end leave no gap: a bundle shows that.
 *
 * @example
 * await verifyChain(firewall.receipts({ mission: "ticket-7" }), { keys });
 *
 * @throws SpragError `broken_chain`, or what `verifyReceipt` throws for a bad signature.
 */
export async function verifyChain(
  receipts: Iterable<string> | AsyncIterable<string>,
  options: { readonly keys: Keys },
): Promise<{ readonly count: number; readonly heads: readonly ChainHead[] }> {
  checkOptions(options);
  const chains = new Chains();
  let count = 0;
  for await (const jws of receipts) {
    const { payload, claims } = await read(RECEIPTS, jws, options.keys);
    chains.add(claims, sha256Hex(payload));
    count++;
  }
  return { count, heads: chains.heads };
}
