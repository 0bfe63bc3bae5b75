import { A_FLAG, A_FUNCTION, isObject, SpragError } from "@sprag/core";
import { BundleCheck, type BundleOptions } from "./bundle-check.js";
import { Chains } from "./chain.js";
import { type Findings, ofBundle, ofReceipt, ofReceipts } from "./findings.js";
import { Lines, type TextSource } from "./lines.js";
import { A_STRING, checkOptions } from "./subject.js";
import { type Checked, Tally } from "./tally.js";

const PROGRESS_EVERY = 100;
const SPARE_LINES = 1000;

export interface Progress {
  readonly receipts: number;
  /** How many a bundle says that it holds. */
  readonly total?: number;
  readonly bytes: number;
}

export interface VerifyEvidenceOptions extends BundleOptions {
  /** Refuses anything but a bundle, since nothing else shows that no receipt was left out. `since` does too. */
  readonly complete?: boolean;
  /** Awaited after every 100 receipts. Throw from it to stop. */
  readonly onProgress?: (progress: Progress) => unknown;
}

const OPTIONS = {
  owners: ["an object of public keys, by name", isObject],
  scope: A_STRING,
  mission: A_STRING,
  since: A_STRING,
  acceptRevoked: A_FLAG,
  complete: A_FLAG,
  onProgress: A_FUNCTION,
} as const;

/** Runs one check. A refusal is told with the line that it is about. */
type Step = <T>(check: () => T | Promise<T>) => Promise<T>;

/**
 * Checks a bundle, a file of receipts or one receipt as it streams in, and says in plain words what that proves.
 * It takes receipts of every status. Only `keys` are trusted: a bundle brings none.
 *
 * @example
 * const { summary, proved, notProved } = await verifyEvidence(file.stream(), { keys, complete: true });
 *
 * @throws SpragError for the first thing that is wrong, with its line: `bad_bundle`, `broken_chain`, `bad_proof`,
 * `bad_lineage`, `owner_unverified`, or what `verifyReceipt` throws for a bad signature.
 */
export async function verifyEvidence(input: TextSource, options: VerifyEvidenceOptions): Promise<Findings> {
  checkOptions(options, OPTIONS);
  const lines = new Lines(input);
  const tally = new Tally(options);
  let bundle: BundleCheck | undefined;
  let reported = 0;

  const step: Step = async (check) => {
    let result: Awaited<ReturnType<typeof check>>;
    try {
      result = await check();
    } catch (cause) {
      if (!(cause instanceof SpragError) || cause.code.startsWith("invalid_")) throw cause;
      throw new SpragError(cause.code, `Line ${lines.number}: ${cause.message}`, { cause });
    }
    if (tally.count >= reported + PROGRESS_EVERY) {
      reported = tally.count;
      await options.onProgress?.({ receipts: reported, total: bundle?.promised.size, bytes: lines.bytes });
    }
    return result;
  };

  const loose = new LooseReceipts(tally);
  for await (const line of lines) {
    if (bundle) await step(() => bundle?.add(line));
    else if (tally.count === 0 && line.startsWith("{"))
      bundle = await step(() => BundleCheck.start(line, tally, options));
    else if (options.complete || options.since !== undefined)
      throw new SpragError("bad_bundle", "This is not a bundle, so it cannot show that it is complete.");
    else await loose.add(line, step);
  }
  const ownersChecked = options.owners !== undefined;
  if (!bundle) return loose.findings(ownersChecked);
  bundle.end();
  return ofBundle(bundle, tally, ownersChecked);
}

/** Receipts outside a bundle: one a line, or a JSON array. One on its own may come from the middle of a chain. */
class LooseReceipts {
  readonly #chains = new Chains();
  #first: Checked | undefined;
  #lines = 0;

  constructor(private readonly tally: Tally) {}

  async add(line: string, step: Step): Promise<void> {
    // An array has a line for each bracket, and at most one for each comma.
    if (++this.#lines > 2 * this.tally.count + SPARE_LINES) {
      await step(() => {
        throw new SpragError("token_malformed", "Line after line holds only brackets, commas or quotes.");
      });
    }
    for (const [jws] of line.matchAll(/[^\s[\],"]+/g)) await step(() => this.#add(jws));
  }

  async #add(jws: string): Promise<void> {
    const checked = await this.tally.add(jws);
    this.#first ??= checked;
    if (this.tally.count === 2) this.#chains.add(this.#first.claims, this.#first.hash);
    if (this.tally.count >= 2) this.#chains.add(checked.claims, checked.hash);
  }

  findings(ownersChecked: boolean): Findings {
    if (!this.#first) throw new SpragError("broken_chain", "It holds no receipt, so it proves nothing.");
    return this.tally.count === 1
      ? ofReceipt(this.#first.claims, this.tally, ownersChecked)
      : ofReceipts(this.#chains.heads, this.tally, ownersChecked);
  }
}
