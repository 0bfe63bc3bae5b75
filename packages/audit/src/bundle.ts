import { A_NAME, checkOptions, SpragError } from "@sprag/core";
import {
  DEFAULT_NAME,
  type Firewall,
  type LedgerAccess,
  ledgerOf,
  type MissionFilter,
} from "@sprag/firewall";
import { receipts, tree } from "@sprag/ledger";
import {
  type Entry,
  type ErasedEntry,
  FORMAT_VERSION,
  HEAD,
  type HeadClaims,
  lineOf,
  SEAL,
  type SealClaims,
  sealHash,
  signToken,
} from "@sprag/receipts";
import { signCheckpoint } from "./checkpoint.js";
import { erasedOf, lostReceipts, PAGE_SIZE, recordsOnce } from "./stored.js";

/** A bundle's first line, and the moment that it is of: `size` receipts, among the events below `before`. */
interface Opening {
  readonly entry: Entry;
  readonly size: number;
  readonly before: number;
  readonly at: number;
}

/**
 * Streams the lines of an audit bundle, each with its newline: a checkpoint of the scope or the head of one mission,
 * the receipts that it covers, the owners' signed answers, and a seal. Calls may go on meanwhile.
 *
 * @example
 * await pipeline(exportBundle(firewall, { mission: "ticket-7" }), createWriteStream("ticket-7.jsonl"));
 *
 * @throws SpragError `signer_unavailable`; `not_found` for a mission with no receipt; `broken_chain` if the ledger
 * has lost receipts.
 */
export async function* exportBundle(firewall: Firewall, filter: MissionFilter = {}): AsyncGenerator<string> {
  checkOptions("exportBundle", filter, { scope: A_NAME, mission: A_NAME });
  const ledger = ledgerOf(firewall);
  const { scope = DEFAULT_NAME, mission } = filter;
  const opening = await (mission === undefined ? ofScope(ledger, scope) : ofMission(ledger, scope, mission));

  const recordOf = recordsOnce(ledger, scope);

  async function* entries(): AsyncGenerator<Entry | ErasedEntry> {
    yield opening.entry;
    for await (const entry of receiptsIn(ledger, scope, mission, opening)) {
      if (entry.type === "erased") yield* recordOf(entry.erasure);
      yield entry;
    }
    let settlements = 0;
    for await (const event of firewall.history(filter)) {
      if (event.seq >= opening.before) break;
      if (event.type === "settled") settlements++;
      if (event.type === "erased") yield* recordOf(event.number);
      else if ("signed" in event && event.signed !== undefined) yield { type: "answer", jws: event.signed };
      if (event.seq % PAGE_SIZE === 0) await ledger.breathe();
    }
    // The seal would vouch that nothing is missing.
    if (settlements > opening.size) throw lostReceipts();
  }

  let hash = "";
  for await (const entry of entries()) {
    const line = lineOf(entry);
    hash = sealHash(hash, line);
    yield `${line}\n`;
  }
  const seal: SealClaims = { v: FORMAT_VERSION, ledger: ledger.id, scope, hash, issuedAt: opening.at };
  yield `${lineOf({ type: "seal", jws: await signToken(SEAL, seal, await ledger.signer()) })}\n`;
}

async function ofScope(ledger: LedgerAccess, scope: string): Promise<Opening> {
  const { jws, size, before, at } = await signCheckpoint(ledger, scope);
  return { entry: { type: "checkpoint", jws }, size, before, at };
}

async function ofMission(ledger: LedgerAccess, scope: string, mission: string): Promise<Opening> {
  const { head, before, at } = await ledger.read(scope, async (tx) => ({
    head: await receipts.head(tx, mission),
    before: tx.nextSeq,
    at: tx.now,
  }));
  if (!head) {
    throw new SpragError(
      "not_found",
      `The mission ${JSON.stringify(mission)} has no receipt in the scope ${JSON.stringify(scope)}. Check both names.`,
    );
  }
  const { number: seq, hash } = head;
  const claims: HeadClaims = {
    v: FORMAT_VERSION,
    ledger: ledger.id,
    scope,
    mission,
    seq,
    hash,
    issuedAt: at,
  };
  return {
    entry: { type: "head", jws: await signToken(HEAD, claims, await ledger.signer()) },
    size: seq,
    before,
    at,
  };
}

async function* receiptsIn(
  ledger: LedgerAccess,
  scope: string,
  mission: string | undefined,
  { size, before }: Opening,
): AsyncGenerator<Entry | ErasedEntry> {
  let after: receipts.StoredReceipt | undefined;
  for (let count = 0; count < size; ) {
    const limit = Math.min(PAGE_SIZE, size - count);
    const page = await ledger.read(scope, async (tx) => {
      const stored = await receipts.page(tx, { mission, after, limit });
      const following = await Promise.all(stored.map((one) => tree.leaf(tx, one.mission, one.number + 1)));
      const erased = await Promise.all(stored.map((receipt) => erasedOf(tx, receipt)));
      return stored.map((receipt, index) => ({
        receipt,
        erased: erased[index],
        last: (following[index]?.seq ?? before) >= before,
      }));
    });
    after = page[limit - 1]?.receipt;
    if (!after || after.seq >= before) throw lostReceipts();
    for (const { receipt, erased, last } of page) {
      const entry = erased ?? ({ type: "receipt", jws: await ledger.receipt(scope, receipt) } as const);
      yield last ? { ...entry, last } : entry;
    }
    count += limit;
    await ledger.breathe();
  }
}
