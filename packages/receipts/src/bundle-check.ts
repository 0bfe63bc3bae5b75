import { Frontier, SpragError } from "@sprag/core";
import { verifyAnswer } from "./answer.js";
import { type Entry, type ErasedEntry, entryOf, erasedEntryOf, SEALS, sealHash } from "./bundle.js";
import { Chains, ERASED_LINK } from "./chain.js";
import { CHECKPOINTS, type CheckpointClaims, checkSameLog, HEADS, type HeadClaims } from "./checkpoint.js";
import { read } from "./claims.js";
import { Erasures } from "./erasure.js";
import { Lineage } from "./lineage.js";
import { checkName } from "./subject.js";
import type { Tally, TallyOptions } from "./tally.js";
import type { Keys } from "./trust.js";

export interface BundleOptions extends TallyOptions {
  /** A checkpoint, or the first line of a bundle, that you kept from earlier. The bundle must continue it. */
  readonly since?: string;
  /** Takes receipts whose key is revoked, on the word of the bundle's checkpoint, whose own key must not be. */
  readonly acceptRevoked?: boolean;
}

/** What a bundle says that it holds: a scope's first `size` receipts, or a mission's. */
export interface Promised {
  readonly claims: CheckpointClaims | HeadClaims;
  readonly mission: string | undefined;
  readonly size: number;
  /** The checkpoint's root, or the digest of the mission's last payload. */
  readonly hash: string;
}

async function promiseIn({ type, jws }: Entry, keys: Keys, vouched?: boolean): Promise<Promised> {
  if (type === "checkpoint") {
    const { claims } = await read(CHECKPOINTS, jws, keys, vouched);
    return { claims, mission: undefined, size: claims.size, hash: claims.root };
  }
  if (type !== "head") throw bad("The bundle does not start with a checkpoint or a mission's head.");
  const { claims } = await read(HEADS, jws, keys, vouched);
  return { claims, mission: claims.mission, size: claims.seq, hash: claims.hash };
}

async function earlierThan(
  now: Promised,
  since: string,
  { keys, acceptRevoked }: BundleOptions,
): Promise<Promised> {
  try {
    const entry: Entry = since.startsWith("{") ? entryOf(since) : { type: "checkpoint", jws: since };
    const earlier = await promiseIn(entry, keys, acceptRevoked);
    checkSameLog(earlier.claims, now.claims);
    if (earlier.mission !== now.mission)
      throw new SpragError("wrong_scope", "Both must be of the whole scope, or of the same mission.");
    if (earlier.size <= now.size) return earlier;
    throw new SpragError(
      "bad_proof",
      `It covers ${earlier.size} receipts, and this bundle only ${now.size}.`,
    );
  } catch (cause) {
    if (!(cause instanceof SpragError)) throw cause;
    throw new SpragError(cause.code, `The earlier checkpoint does not fit. ${cause.message}`, { cause });
  }
}

const bad = (message: string) => new SpragError("bad_bundle", message);

/** Checks a bundle line by line. Its memory grows with the missions, and not with the receipts. */
export class BundleCheck {
  readonly lineage: Lineage;
  readonly erasures: Erasures;
  /** How many signed answers it holds, apart from those inside receipts. */
  answers = 0;
  readonly #chains = new Chains();
  readonly #tree = new Frontier();
  #hash: string;
  #sealed = false;

  private constructor(
    first: string,
    readonly promised: Promised,
    readonly earlier: Promised | undefined,
    private readonly tally: Tally,
    private readonly options: BundleOptions,
  ) {
    this.lineage = new Lineage(promised.mission !== undefined);
    this.erasures = new Erasures(promised.claims, options);
    this.#hash = sealHash("", first);
  }

  static async start(first: string, tally: Tally, options: BundleOptions): Promise<BundleCheck> {
    const promised = await promiseIn(entryOf(first), options.keys);
    checkName("scope", promised.claims.scope, options.scope);
    if (promised.mission !== undefined) checkName("mission", promised.mission, options.mission);
    const { since } = options;
    const earlier = since === undefined ? undefined : await earlierThan(promised, since.trim(), options);
    return new BundleCheck(first, promised, earlier, tally, options);
  }

  async add(line: string): Promise<void> {
    if (this.#sealed) throw bad("There is more after the bundle's seal.");
    const entry = erasedEntryOf(line) ?? entryOf(line);
    if (entry.type === "receipt") await this.#receipt(entry);
    else if (entry.type === "erased") this.#erased(entry);
    else if (entry.type === "erasure" && !entry.last) await this.erasures.addRecord(entry.jws);
    else if (entry.type === "answer") await this.#answer(entry);
    else if (entry.type === "seal" && !entry.last) await this.#seal(entry);
    else throw bad(`A ${entry.type} like this has no place here.`);
    this.#hash = sealHash(this.#hash, line);
  }

  end(): void {
    this.#checkCount();
    if (!this.#sealed) throw bad("The bundle has no seal at its end. It was cut off.");
  }

  async #receipt({ jws, last }: Entry): Promise<void> {
    const { promised, tally } = this;
    const { claims, hash } = await tally.add(jws, this.options.acceptRevoked);
    checkSameLog(claims, promised.claims);
    checkName("mission", claims.mission, promised.mission);
    this.#chains.add(claims, hash, last && promised.mission === undefined);
    this.lineage.add(claims, hash);
    this.#leaf(hash);
  }

  #erased(entry: ErasedEntry): void {
    const { mission, number, hash, effect, last } = entry;
    const { claims, mission: only } = this.promised;
    checkName("mission", mission, only);
    this.erasures.addReceipt(entry);
    const link = {
      ledger: claims.ledger,
      scope: claims.scope,
      mission,
      seq: number,
      prev: ERASED_LINK,
    } as const;
    this.#chains.add(link, hash, last && only === undefined);
    this.lineage.passOver(effect);
    if (number === 1) this.tally.missions++;
    this.#leaf(hash);
  }

  /** Counts a receipt, erased or not, against what the bundle has promised. */
  #leaf(hash: string): void {
    const { promised, earlier } = this;
    this.#tree.add(hash);
    const { size } = this.#tree;
    if (size > promised.size)
      throw bad(`Only ${promised.size} receipts were signed for, and here is one more.`);
    const misses = (mark: Promised | undefined) =>
      mark?.size === size && mark.hash !== (mark.mission === undefined ? this.#tree.root : hash);
    if (misses(promised))
      throw bad(
        "The receipts up to here are not the ones that were signed for. Some were replaced or reordered.",
      );
    if (misses(earlier)) {
      throw new SpragError(
        "bad_proof",
        "The receipts up to here are not the ones that the earlier checkpoint covers. The history has forked.",
      );
    }
  }

  async #answer({ jws }: Entry): Promise<void> {
    const { owners } = this.options;
    this.#checkCount();
    if (owners) checkSameLog(await verifyAnswer(jws, { owners }), this.promised.claims);
    this.answers++;
  }

  async #seal({ jws }: Entry): Promise<void> {
    this.#checkCount();
    const { claims } = await read(SEALS, jws, this.options.keys);
    if (claims.hash !== this.#hash)
      throw bad("The seal does not match the lines before it. One was changed, moved, added or left out.");
    this.#sealed = true;
  }

  #checkCount(): void {
    const [{ size }, { size: count }] = [this.promised, this.#tree];
    if (count < size)
      throw bad(`${size} receipts were signed for, but only ${count} are here. Some were left out.`);
  }
}
