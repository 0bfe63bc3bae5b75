import { type ApprovalRequest, endOfRequest } from "@sprag/core";
import type { Owner, PendingFilter } from "@sprag/firewall";
import { approversOf, keyOfApprover, mayApprove, missingApprovals } from "@sprag/kernel";
import { indexable, views } from "@sprag/ledger";
import { bySeq, LIMIT, NEWEST, OLDEST, type Page, pageOf, seqFrom } from "./page.js";
import type { Read, Reader } from "./reader.js";
import { withLiveApprovals } from "./status.js";

/** A request, as it concerns the owner who is looking. */
export interface Waiting {
  readonly request: ApprovalRequest;
  /** Its place in the inbox. */
  readonly seq: number;
  /** It waits, and this owner may approve it and has not. */
  readonly mine: boolean;
  /** How many more approvals it needs. */
  readonly missing: number;
}

export interface InboxFilter extends PendingFilter {
  /** Only those that expire within so many milliseconds. */
  readonly within?: number;
}

export function waitingOf({ tx, viewer, admins }: Reader, stored: ApprovalRequest, seq: number): Waiting {
  const request = withLiveApprovals(stored, tx.now);
  const { status, approvals, requestedAt } = request;
  const isOpenToViewer = status === "pending" && approvals.every(({ owner }) => owner !== viewer);
  return {
    request,
    seq,
    mine: isOpenToViewer && mayApprove(request, viewer, tx.now, admins),
    missing:
      status === "pending" ? missingApprovals(approversOf(request), approvals, requestedAt, admins) : 0,
  };
}

async function load(reader: Reader, id: string, seq: number): Promise<Waiting | undefined> {
  const request = await reader.owners.request(id);
  return request?.status === "pending" ? waitingOf(reader, request, seq) : undefined;
}

/** The requests that wait, oldest first. */
export async function inbox(
  read: Read,
  owner: Owner,
  filter: InboxFilter,
  cursor?: string,
): Promise<Page<Waiting>> {
  const from = seqFrom(cursor, OLDEST);
  const { within, ...others } = filter;
  const isFiltered = Object.values(filter).some((value) => value !== undefined);
  const matches = isFiltered ? await owner.pending(others) : undefined;
  return read(async (reader) => {
    const { now } = reader.tx;
    const isSoon = (request: ApprovalRequest) =>
      within === undefined || endOfRequest(request) <= now + within;
    const wanted = matches && new Set(matches.filter(isSoon).map(({ id }) => id));
    const rows = await views.pending(reader.tx, { from, limit: wanted ? NEWEST : LIMIT, now });
    const kept = rows.filter(({ id }) => wanted?.has(id) ?? true);
    return pageOf(kept, bySeq, ({ id, seq }) => load(reader, id, seq));
  });
}

/** How many requests wait for this owner, up to `most`. */
export async function countMine(reader: Reader, most: number): Promise<number> {
  const { tx, viewer, admins } = reader;
  const keys = [keyOfApprover(viewer), ...((admins?.includes(viewer) ?? true) ? [keyOfApprover()] : [])];
  const filed = await Promise.all(
    keys.map(indexable).map((key) => views.requestsUnder(tx, { from: key, to: key, limit: NEWEST })),
  );
  const ids = [...new Set(filed.flat().map(({ id }) => id))];
  let count = 0;
  for (let at = 0; at < ids.length && count < most; at += most) {
    const found = await Promise.all(ids.slice(at, at + most).map((id) => load(reader, id, 0)));
    count += found.filter((waiting) => waiting?.mine).length;
  }
  return Math.min(count, most);
}
