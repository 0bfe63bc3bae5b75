import { type CallRecord, captureJson, type Json } from "@sprag/core";
import type { LocalCheck, OwnerRecords } from "@sprag/firewall";
import type { Obligation } from "@sprag/kernel";
import { portfolio, type Transaction } from "@sprag/ledger";
import { assess, objectionIn } from "./assess.js";
import { type Entry, estimatedDemand, type Head, readHead, versionsOf } from "./book.js";

/** One obligation and the portfolio's versions, as an owner is shown them and as they are read back. */
export function entryState(head: Head, entry: Entry | undefined): Json {
  if (!entry || entry.status === "planned") return { ...versionsOf(head), obligation: null };
  const { status, obligation, allowance, used } = entry;
  const { id, service, window } = obligation;
  return captureJson({ ...versionsOf(head), obligation: { id, status, service, window, allowance, used } });
}

/** The change that saves one obligation under a new portfolio version. */
export function saving(head: Head, entry: Entry): LocalCheck["change"] {
  const next = { ...head, version: head.version + 1 };
  return {
    expected: entryState(next, entry),
    async apply(tx) {
      await portfolio.save(tx, entry);
      await portfolio.saveHead(tx, next);
      return entryState(await readHead(tx), await portfolio.get(tx, entry.obligation.id));
    },
  };
}

export async function checkAcceptance(
  tx: Transaction,
  call: CallRecord,
  owners: OwnerRecords,
): Promise<LocalCheck> {
  const proposal = call.effect.params as unknown as Obligation;
  const { fingerprint } = call.effect;
  const assessment = await assess(tx, call, owners, proposal);
  const { book } = assessment;
  const existing = await portfolio.get<Obligation>(tx, proposal.id);
  const found = {
    before: entryState(book.head, existing),
    versions: versionsOf(book.head),
    stillTrue: existing?.status === "accepted" || existing?.status === "finished",
  };
  if (!assessment.admission) return { ...found, refusal: assessment.refusal };

  const { admission, form = proposal } = assessment;
  const entry: Entry = {
    status: "accepted",
    obligation: form,
    fingerprint,
    allowance: estimatedDemand(book, form),
    used: {},
  };
  const refusal = objectionIn(admission);
  return { ...found, admission, ...(refusal ? { refusal } : { change: saving(book.head, entry) }) };
}
