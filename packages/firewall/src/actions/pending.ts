import {
  A_FLAG,
  A_NAME,
  A_TEXT,
  type ApprovalRequest,
  checkOptions,
  liveApprovals,
  matchesType,
} from "@sprag/core";
import {
  type Admins,
  type EffectSelector,
  keyOfApprover,
  keyOfCoveredTarget,
  keyOfType,
  keyOfTypeStart,
  keyOfWord,
  mayApprove,
  patternsOf,
  wordsIn,
  wordsOf,
} from "@sprag/kernel";
import { requests, type Transaction } from "@sprag/ledger";
import { type OwnerRecords, openAmong } from "../owners/records.js";
import { A_SELECTOR } from "./grants.js";

/** A request is listed only if it fits every filter that is given. */
export interface PendingFilter {
  readonly mission?: string;
  readonly effect?: EffectSelector;
  readonly target?: string;
  /** Each of its words must start a word of the request's mission, targets, description or params, in any letter case. */
  readonly search?: string;
  /** Only those that this owner may approve now, and has not approved yet. */
  readonly mine?: boolean;
}

const MAX_WORDS_LOOKED_UP = 8;

export function checkPendingFilter(filter: PendingFilter): void {
  const A_SEARCH = ["text", (value: unknown) => typeof value === "string"] as const;
  checkOptions("pending", filter, {
    mission: A_NAME,
    effect: A_SELECTOR,
    target: A_TEXT,
    search: A_SEARCH,
    mine: A_FLAG,
  });
}

export async function pending(
  tx: Transaction,
  owners: OwnerRecords,
  filter: PendingFilter,
  { owner, admins }: { readonly owner: string; readonly admins: Admins },
): Promise<ApprovalRequest[]> {
  const { mission, effect, target, search = "", mine } = filter;
  const patterns = effect === undefined ? undefined : patternsOf(effect);
  const words = wordsIn(search);
  if (words.length === 0 && search.trim() !== "") return [];

  const approvers = (admins?.includes(owner) ?? true) ? [owner, undefined] : [owner];
  // Each filter has a list of places in the indexes, which holds every request that fits it.
  const [first, ...others] = [
    mission !== undefined && [{ mission }],
    target !== undefined && [{ key: keyOfCoveredTarget(target) }],
    patterns?.every((pattern) => !pattern.startsWith("*")) && patterns.map(placeOfType),
    mine && approvers.map((name) => ({ key: keyOfApprover(name) })),
    ...words.slice(0, MAX_WORDS_LOOKED_UP).map((word) => [{ prefix: keyOfWord(word) }]),
  ].filter((places) => Array.isArray(places));
  const candidates = await (first
    ? requests.openInShortest(tx, [first, ...others])
    : requests.withStatus(tx, "pending"));

  const fits = (request: ApprovalRequest) =>
    request.status === "pending" &&
    (mission === undefined || request.mission === mission) &&
    (target === undefined || request.effect.targets.includes(target)) &&
    (patterns?.some((pattern) => matchesType(pattern, request.effect.type)) ?? true) &&
    (words.length === 0 || startsWords(words, wordsOf(request))) &&
    (!mine ||
      (mayApprove(request, owner, tx.now, admins) &&
        !liveApprovals(request, tx.now).some((approval) => approval.owner === owner)));
  return (await openAmong(owners, candidates)).filter(fits);
}

function placeOfType(pattern: string): requests.Place {
  const star = pattern.indexOf("*");
  return star < 0 ? { key: keyOfType(pattern) } : { prefix: keyOfTypeStart(pattern.slice(0, star)) };
}

function startsWords(starts: readonly string[], words: readonly string[]): boolean {
  return starts.every((start) => words.some((word) => word.startsWith(start)));
}
