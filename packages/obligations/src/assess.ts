import { type CallRecord, fingerprintOf, type Reason, SpragError } from "@sprag/core";
import type { OwnerRecords } from "@sprag/firewall";
import {
  type Admission,
  checkObligation,
  keyOfUntargeted,
  type Obligation,
  type Refusal,
  reject,
} from "@sprag/kernel";
import { portfolio, type Transaction } from "@sprag/ledger";
import { admitTo, type Book, NO_CAPACITY, readBook } from "./book.js";
import { obligation, type ReplanParams, replanning } from "./definitions.js";

/** How a proposal, or no proposal, stands against the portfolio. */
export type Assessment = { readonly book: Book } & (
  | { readonly refusal: Refusal | undefined; readonly admission?: undefined }
  | {
      /** The proposal as it would be accepted: an approved plan may have changed it. */
      readonly form: Obligation | undefined;
      readonly admission: Admission;
    }
);

/** What an admission has against a call, in the firewall's terms. */
export function objectionIn({ decision, reasons }: Admission): Refusal | undefined {
  if (decision === "ADMITTABLE") return undefined;
  return { decision, reasons: reasons.map((reason) => ({ ...reason, code: "capacity" })) };
}

export function proposalFingerprint(proposal: Obligation): string {
  return fingerprintOf(obligation.type, proposal);
}

export async function assess(
  tx: Transaction,
  { mission }: CallRecord,
  owners: OwnerRecords,
  proposal: Obligation | undefined,
): Promise<Assessment> {
  const book = await readBook(tx, proposal);
  const refuse = (reason: Reason) => ({ book, refusal: reject(reason) });
  if (book.head === NO_CAPACITY) {
    return refuse({
      code: "capacity",
      message: `The scope "${tx.scope}" has no resources. An owner declares them with setCapacity.`,
    });
  }
  if (!(await owners.isCapacityDeclared()))
    return refuse({
      code: "capacity",
      message: "No owner has signed for this scope's resources. An owner declares them with setCapacity.",
    });
  const entry = proposal && (await portfolio.getEvenErased<Obligation>(tx, proposal.id));
  if (proposal && entry && entry.status !== "planned") {
    const message = `Obligation ${JSON.stringify(proposal.id)}: id is taken by one that was ${entry.status}. Give each obligation its own id.`;
    return refuse({ code: "invalid_effect", field: "id", message });
  }
  const form = proposal && entry?.fingerprint === proposalFingerprint(proposal) ? entry.obligation : proposal;

  const denied = await owners.denialsUnder(mission, { all: [keyOfUntargeted(replanning.type)], newest: [] });
  const exclude = denied
    .map(({ effect }) => (effect.params as ReplanParams).changes)
    .filter((changes) => changes !== undefined);
  try {
    if (form) checkObligation(form, book.head.resources);
    return { book, form, admission: admitTo(book, form, { exclude }) };
  } catch (error) {
    if (!(error instanceof SpragError && error.code === "invalid_portfolio")) throw error;
    return refuse({ code: "invalid_effect", message: error.message });
  }
}
