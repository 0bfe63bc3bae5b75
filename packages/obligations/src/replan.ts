import { type CallRecord, captureJson, type Json, sameJson } from "@sprag/core";
import type { LocalCheck, OwnerRecords } from "@sprag/firewall";
import { applyOption, type Change, type Obligation, reject } from "@sprag/kernel";
import { portfolio, type Transaction } from "@sprag/ledger";
import { assess, objectionIn, proposalFingerprint } from "./assess.js";
import { type Book, balanceOf, type Entry, estimatedDemand, readBook, versionsOf } from "./book.js";
import type { ReplanParams } from "./definitions.js";

/** What an owner is shown before and after: the versions, what is left of each resource, and what the plan changes. */
function planState(book: Book, form: Obligation | undefined, changes: readonly Change[]): Json {
  const ids = new Set(changes.map(({ obligation }) => obligation));
  const changed = [...book.accepted.map(({ obligation }) => obligation), ...(form ? [form] : [])].filter(
    ({ id }) => ids.has(id),
  );
  return captureJson({
    ...versionsOf(book.head),
    remaining: balanceOf(book, form).remaining,
    obligations: changed
      .map(({ id, service, demand, window }) => ({ id, service, demand, window }))
      .sort((left, right) => (left.id < right.id ? -1 : 1)),
  });
}

export async function checkReplan(
  tx: Transaction,
  call: CallRecord,
  owners: OwnerRecords,
): Promise<LocalCheck> {
  const { proposal, changes = [] } = call.effect.params as ReplanParams;
  const assessment = await assess(tx, call, owners, proposal);
  const { book } = assessment;
  const found = { before: versionsOf(book.head), versions: versionsOf(book.head), stillTrue: false };
  if (!assessment.admission) return { ...found, refusal: assessment.refusal };

  const { admission, form } = assessment;
  const objection = objectionIn(admission);
  const plan = admission.plans?.find((offered) => sameJson(offered.changes, changes));
  if (!plan) {
    const problem = objection
      ? "These changes are not among the plans on offer. Evaluate again."
      : "Everything fits, so there is nothing to replan.";
    const refusal =
      objection && changes.length === 0 ? objection : reject({ code: "capacity", message: problem });
    return { ...found, admission, refusal };
  }

  const optionOf = new Map(changes.map(({ obligation, option }) => [obligation, option]));
  const replanned = (obligation: Obligation) => {
    const option = optionOf.get(obligation.id);
    return option === undefined ? obligation : applyOption(obligation, option);
  };
  const accepted = book.accepted.map((entry) => {
    const obligation = replanned(entry.obligation);
    return obligation === entry.obligation
      ? entry
      : { ...entry, obligation, allowance: estimatedDemand(book, obligation) };
  });
  const after = { ...book, accepted, head: { ...book.head, version: book.head.version + 1 } };
  const nextForm = form && replanned(form);
  // The proposal is accepted by an answer of its own. Until then, the ledger remembers what the plan made of it.
  const planned: Entry[] =
    proposal && nextForm && nextForm !== form
      ? [
          {
            status: "planned",
            obligation: nextForm,
            fingerprint: proposalFingerprint(proposal),
            allowance: {},
            used: {},
            plannedIn: { mission: call.mission, at: tx.now },
          },
        ]
      : [];

  const summary = changes.map(({ obligation, option }) => `${obligation} to ${option}`).join(", ");
  return {
    ...found,
    before: planState(book, form, changes),
    admission,
    ownersOnly: {
      code: "replan",
      message: `To make room, this changes ${summary}, at a loss of ${plan.loss}.`,
    },
    change: {
      expected: planState(after, nextForm, changes),
      async apply(writing) {
        for (const entry of [
          ...accepted.filter(({ obligation }) => optionOf.has(obligation.id)),
          ...planned,
        ]) {
          await portfolio.save(writing, entry);
        }
        await portfolio.saveHead(writing, after.head);
        const stored = planned[0] && (await portfolio.get<Obligation>(writing, planned[0].obligation.id));
        return planState(await readBook(writing, form), stored?.obligation ?? form, changes);
      },
    },
  };
}
