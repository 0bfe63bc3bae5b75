import type { SettledStatus } from "@sprag/core";
import type { BundleCheck } from "./bundle-check.js";
import type { ChainHead } from "./chain.js";
import type { CheckpointClaims, HeadClaims } from "./checkpoint.js";
import type { Erasure, Erasures } from "./erasure.js";
import type { CanonicalState } from "./lineage.js";
import type { ReceiptClaims } from "./receipt.js";
import type { Tally } from "./tally.js";
import { timeText } from "./trust.js";

/** What `verifyEvidence` found. Its sentences quote names that a model may have chosen, so show them as text. */
export interface Findings {
  readonly kind: "bundle" | "receipts" | "receipt";
  readonly count: number;
  readonly missions: number;
  /** Receipts, by status. */
  readonly statuses: Readonly<Record<SettledStatus, number>>;
  /** Attempts, by the status of their latest receipt. One that was `unknown` and then resolved counts once. */
  readonly attempts: Readonly<Record<SettledStatus, number>>;
  /** How many signed answers a bundle holds, apart from those inside its receipts. */
  readonly answers: number;
  /** For a bundle or a store: how many more receipts were erased, which `count` leaves out, and by which erasures. */
  readonly erased?: number;
  readonly erasures?: readonly Erasure[];
  readonly summary: string;
  readonly proved: readonly string[];
  readonly notProved: readonly string[];
  /** For one receipt. */
  readonly receipt?: ReceiptClaims;
  /** For a file of receipts: the last of each mission. */
  readonly heads?: readonly ChainHead[];
  /** For a scope's bundle. */
  readonly checkpoint?: CheckpointClaims;
  /** For a mission's bundle. */
  readonly head?: HeadClaims;
  /** For a bundle: the canonical state that its runs left. */
  readonly roots?: readonly CanonicalState[];
}

/** A sentence that is proved, one that is not, or nothing to say. */
type Point = readonly [proved: boolean, sentence: string] | false;

const quoted = (name: string) => JSON.stringify(name);
const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const SIGNED: Point = [true, "Each receipt is unchanged, and signed by a trusted key."];
const CHAINED: Point = [true, "Each mission's receipts follow in order from its first, with no gap."];

const MEANING: Readonly<Record<SettledStatus, Point>> = {
  verified: [true, "The firewall read the target after the call, and saw the expected state."],
  unverified: [false, "That the effect happened: no read confirmed it."],
  mismatch: [false, "That the effect happened: the read after the call disagreed."],
  failed: [false, "That the effect happened: the firewall says that it did not."],
  unknown: [false, "That the effect happened, or that it did not: the firewall could not tell."],
};

function summaryOf({ count, missions, attempts }: Tally): string {
  const counts = Object.entries(attempts).map(([status, times]) => `${times} ${status}`);
  const total = Object.values(attempts).reduce((sum, times) => sum + times);
  const of = total === count ? "" : ` of ${counted(total, "attempt")}`;
  return `Checked ${counted(count, "receipt")}${of} in ${counted(missions, "mission")}: ${counts.join(", ")}.`;
}

function ownersPoint(answers: number, checked: boolean): Point {
  if (answers === 0) return false;
  return checked
    ? [true, "Each owner's answer is signed by that owner, and fits any receipt that rests on it."]
    : [false, "That owners gave the answers in their names. That takes the owners' public keys."];
}

function erasurePoint({ owner, at, receipts, filter, reason }: Erasure): Point {
  const what =
    "before" in filter
      ? `what had ended before ${timeText(filter.before)}`
      : "mission" in filter
        ? `the mission ${quoted(filter.mission)}`
        : "the calls on one target";
  const why = reason === undefined ? "" : ` Its reason: ${quoted(reason)}.`;
  return [
    true,
    `${quoted(owner)} erased ${what} at ${timeText(at)}, with ${counted(receipts, "receipt")} of these, under a signed record.${why}`,
  ];
}

function erasurePoints(erasures: Erasures | undefined): Point[] {
  const { runs = [], count = 0 } = erasures ?? {};
  return [
    ...runs.map(erasurePoint),
    count > 0 && [false, `What the ${counted(count, "erased receipt")} said. Only their digests are left.`],
  ];
}

function withErasures(found: Omit<Findings, "kind">, erasures: Erasures | undefined): Omit<Findings, "kind"> {
  const { runs = [], count = 0 } = erasures ?? {};
  if (runs.length === 0) return found;
  const summary = `${found.summary} ${count} more ${count === 1 ? "was" : "were"} erased.`;
  return { ...found, summary, erased: count, erasures: runs };
}

function base(tally: Tally, points: readonly Point[], erasures?: Erasures): Omit<Findings, "kind"> {
  const { count, missions, statuses, attempts } = tally;
  const sentences = (proved: boolean) =>
    points.flatMap((point) => (point && point[0] === proved ? point[1] : []));
  const [summary, proved, notProved] = [summaryOf(tally), sentences(true), sentences(false)];
  return withErasures(
    { count, missions, statuses, attempts, answers: 0, summary, proved, notProved },
    erasures,
  );
}

export function ofReceipt(receipt: ReceiptClaims, tally: Tally, ownersChecked: boolean): Findings {
  const { effect, mission, status, settledAt } = receipt;
  return {
    kind: "receipt",
    ...base(tally, [
      [true, "The receipt is unchanged, and signed by a trusted key."],
      MEANING[status],
      ownersPoint(tally.answered, ownersChecked),
      [false, "What else happened in its mission. A bundle shows that."],
    ]),
    missions: 1,
    summary: `Checked 1 receipt: ${effect.type} in the mission ${quoted(mission)} ended ${status} at ${timeText(settledAt)}.`,
    receipt,
  };
}

export function ofReceipts(
  heads: readonly ChainHead[],
  tally: Tally,
  ownersChecked: boolean,
  erasures?: Erasures,
): Findings {
  return {
    kind: "receipts",
    ...base(
      tally,
      [
        SIGNED,
        CHAINED,
        ...erasurePoints(erasures),
        ownersPoint(tally.answered + (erasures?.answered ?? 0), ownersChecked),
        [false, "That no mission, or end of one, was left out. A bundle shows that."],
      ],
      erasures,
    ),
    heads,
  };
}

export function ofBundle(bundle: BundleCheck, tally: Tally, ownersChecked: boolean): Findings {
  const { promised, earlier, lineage, answers, erasures } = bundle;
  const { claims, mission } = promised;
  const whole = mission === undefined;
  const what = `${whole ? "" : `the mission ${quoted(mission)} in `}the scope ${quoted(claims.scope)}`;
  const runs = counted(lineage.runs, "run");
  return {
    kind: "bundle",
    ...base(
      tally,
      [
        tally.revoked === 0
          ? SIGNED
          : [true, "Each receipt is unchanged, and covered by the signature of a trusted key."],
        tally.revoked > 0 && [
          false,
          `That the ${counted(tally.revoked, "receipt")} of a revoked key reached the ledger honestly. They stand on the word of the key that signed this bundle.`,
        ],
        CHAINED,
        [
          true,
          `None was left out, added or moved: these are all the receipts that the ledger ${claims.ledger} had for ${what} at ${timeText(claims.issuedAt)}.`,
        ],
        earlier
          ? [
              true,
              `They continue the ${counted(earlier.size, "receipt")} of ${timeText(earlier.claims.issuedAt)}, unchanged.`,
            ]
          : [
              false,
              "That the key's holder never signed another history. That takes an earlier bundle or checkpoint.",
            ],
        ...erasurePoints(erasures),
        ownersPoint(tally.answered + answers + erasures.answered, ownersChecked),
        lineage.runs > 0 &&
          (!lineage.partial
            ? [
                true,
                `In ${runs}, each found the state that the last had left, and only a promotion changed it.`,
              ]
            : [
                false,
                whole
                  ? `That no other run came between its ${runs}, since some runs have been erased.`
                  : `That no run of another mission came between its ${runs}. A bundle of the scope shows that.`,
              ]),
        [
          false,
          `Anything after that time${whole ? "" : " or in other missions"}, or done around the firewall.`,
        ],
      ],
      erasures,
    ),
    answers,
    ...("root" in claims ? { checkpoint: claims } : { head: claims }),
    roots: lineage.roots,
  };
}
