import { A_FLAG, SpragError, sameJson, sha256Hex } from "@sprag/core";
import { isCount, isDigest, isText, read } from "./claims.js";
import { RECEIPTS, type ReceiptClaims } from "./receipt.js";
import { checkOptions } from "./subject.js";
import type { Keys } from "./trust.js";

const RUN = "sprag.run.promote";

interface Version {
  readonly version: number;
  readonly fingerprint: string;
}

/** The params of a run's receipt that its lineage rests on. */
interface Run {
  readonly root: string;
  readonly run: string;
  readonly disposition: string;
  readonly contract: string;
  readonly base: Version;
  readonly before: Version;
  readonly after: Version;
  readonly candidate: string | null;
  readonly parent: string | null;
  readonly began?: Version;
  readonly repairs?: string;
}

/** Where one root's canonical state stood after its last run. */
export interface CanonicalState extends Version {
  readonly ledger: string;
  readonly scope: string;
  readonly root: string;
}

const isVersion = (value: Version) => isCount(value?.version) && isDigest(value.fingerprint);

/** Follows each root's canonical state through the receipts of its runs, and passes over all others. */
export class Lineage {
  runs = 0;
  readonly #roots = new Map<string, CanonicalState>();
  /** What each quarantined run hands to a repair, by the digest of its payload. */
  readonly #repairable = new Map<string, string>();
  /** The root and the contract of each run that was not promoted, likewise. */
  readonly #unpromoted = new Map<string, string>();

  /** `partial` allows for runs that are not among the receipts, as when those are one mission's. */
  constructor(public partial: boolean) {}

  get roots(): CanonicalState[] {
    return [...this.#roots.values()];
  }

  /** Allows for the gap that an erased receipt leaves, if it was a run's. */
  passOver(effectType: string): void {
    this.partial ||= effectType === RUN;
  }

  add({ ledger, scope, effect, status }: ReceiptClaims, hash: string): void {
    if (effect.type !== RUN) return;
    const run = Object(effect.params) as Run;
    const key = JSON.stringify([ledger, scope, run.root]);
    const terms = JSON.stringify([key, run.contract, run.base]);
    const contract = JSON.stringify([key, run.contract]);
    const fault =
      ownFault(run, status) ??
      this.#handoffFault(run, this.#roots.get(key)) ??
      this.#parentFault(run, terms) ??
      this.#repairFault(run, contract);
    if (fault) throw new SpragError("bad_lineage", `The run ${JSON.stringify(run.run)} ${fault}.`);
    this.runs++;
    this.#roots.set(key, { ledger, scope, root: run.root, ...run.after });
    if (run.disposition === "quarantined") this.#repairable.set(hash, terms);
    if (run.disposition !== "promoted") this.#unpromoted.set(hash, contract);
  }

  #handoffFault({ before }: Run, last: Version | undefined): string | undefined {
    const due = last?.version ?? 0;
    if (this.partial ? before.version < due : before.version !== due)
      return `found version ${before.version}, but the runs before it left version ${due}`;
    if (before.version === last?.version && before.fingerprint !== last.fingerprint)
      return `found other contents in version ${due} than the run before it left`;
    return undefined;
  }

  #repairFault({ repairs }: Run, contract: string): string | undefined {
    if (repairs === undefined) return undefined;
    const handed = this.#unpromoted.get(repairs);
    if (handed === undefined) return this.partial ? undefined : "repairs no run that failed before it";
    return handed === contract ? undefined : "has another root or contract than the run that it repairs";
  }

  #parentFault({ parent }: Run, terms: string): string | undefined {
    if (parent === null) return undefined;
    const handed = this.#repairable.get(parent);
    if (handed === undefined)
      return this.partial ? undefined : "repairs no quarantined run that comes before it";
    return handed === terms ? undefined : "has another root, contract or base than the run that it repairs";
  }
}

function ownFault(run: Run, status: string): string | undefined {
  const { root, disposition, base, before, after, candidate } = run;
  if (!isText(root) || ![base, before, after].every(isVersion)) return "does not name its root and versions";
  if (run.began !== undefined && !(isVersion(run.began) && run.began.version < base.version))
    return "was merged, but did not begin before its base";
  const promoted = disposition === "promoted";
  if (status !== (promoted ? "verified" : "failed")) return `is ${disposition}, but its status is ${status}`;
  if (!promoted)
    return sameJson(after, before) ? undefined : "was not promoted, yet changed the canonical state";
  if (!sameJson(base, before)) return "was promoted over a version that it did not start from";
  if (after.version === before.version + 1 && after.fingerprint === candidate) return undefined;
  return "was promoted, but the next version is not its candidate";
}

/**
 * Checks a scope's runs, oldest first: each found the canonical state that the one before it left, only a promotion
 * changed that state, and each repair follows a run that failed under the same contract. Other receipts are checked
 * and passed over. Set `partial` if some runs are left out. Compare `roots` with the state that you hold.
 *
 * @example
 * const { roots } = await verifyLineage(firewall.receipts(), { keys });
 *
 * @throws SpragError `bad_lineage`, or what `verifyReceipt` throws for a bad signature.
 */
export async function verifyLineage(
  receipts: Iterable<string> | AsyncIterable<string>,
  options: { readonly keys: Keys; readonly partial?: boolean },
): Promise<{ readonly runs: number; readonly roots: readonly CanonicalState[] }> {
  checkOptions(options, { partial: A_FLAG });
  const lineage = new Lineage(options.partial ?? false);
  for await (const jws of receipts) {
    const { payload, claims } = await read(RECEIPTS, jws, options.keys);
    lineage.add(claims, sha256Hex(payload));
  }
  return { runs: lineage.runs, roots: lineage.roots };
}
