import { type HistoryEvent, isOpenRequest } from "@sprag/core";
import { wordingOf } from "@sprag/kernel";
import { denials, grants, history, requests, type Transaction, unindexed, WHOLE_LEDGER } from "@sprag/ledger";
import { fileDenial, fileGrant, fileRequest, fileWording } from "../owners/filing.js";
import type { Engine } from "./engine.js";

const PAGE_SIZE = 500;

/**
 * Files the history that an earlier format wrote in today's indexes. No firewall opens before that is done. It goes
 * in short transactions, so any number of workers can share it, and it goes on after a crash.
 */
export async function indexEarlierHistory({ store, policy, clock }: Engine): Promise<void> {
  for (const scope of await store.read(WHOLE_LEDGER, unindexed.scopes)) {
    while (await store.write(scope, (tx) => indexPage(tx, policy.requestTtlMs), clock));
  }
}

/** It says whether there may be more. */
async function indexPage(tx: Transaction, requestTtlMs: number): Promise<boolean> {
  const range = await unindexed.range(tx);
  if (!range) return false;
  const events = await history.page(tx, { after: range.after, limit: PAGE_SIZE });
  for (const event of events) await index(tx, event, requestTtlMs);
  await unindexed.advance(tx, events.at(-1)?.seq ?? range.last, range.last);
  return true;
}

async function index(tx: Transaction, event: HistoryEvent, requestTtlMs: number): Promise<void> {
  if (event.type === "claimed") {
    const wording = wordingOf(event);
    if (wording) await fileWording(tx, wording, event.attemptId, event.seq);
  } else if (event.type === "requested") {
    const request = await requests.getAsRecorded(tx, event.request.id);
    if (!request || !isOpenRequest(request)) return;
    // It was asked with no time limit, so its time counts from the upgrade.
    await requests.save(tx, { expiresAt: tx.now + requestTtlMs, ...request });
    await fileRequest(tx, request);
  } else if (event.type === "granted") {
    const found = await grants.get(tx, event.grant.id);
    if (found && !found.revoked && found.grant.uses < found.grant.maxUses) await fileGrant(tx, found.grant);
  } else if (event.type === "denied") {
    const { id, requestId } = event.denial;
    const [row, request] = await Promise.all([denials.get(tx, id), requests.get(tx, requestId)]);
    await fileDenial(tx, { ...event.denial, seq: event.seq }, request, row?.lifted === false);
  }
}
