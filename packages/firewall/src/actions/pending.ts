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

  /** The index that is likely to give the fewest. */
  async function candidates(): Promise<ApprovalRequest[]> {
    if (target !== undefined) return requests.openUnder(tx, [keyOfCoveredTarget(target)], mission);
    if (mission !== undefined) return requests.openIn(tx, mission);
    const [longest] = words.toSorted((left, right) => right.length - left.length);
    if (longest) return requests.openUnderPrefix(tx, keyOfWord(longest));
    const isAdmin = admins?.includes(owner) ?? true;
    if (mine) return requests.openUnder(tx, [keyOfApprover(owner), ...(isAdmin ? [keyOfApprover()] : [])]);
    if (patterns?.every((pattern) => !pattern.includes("*")))
      return requests.openUnder(tx, patterns.map(keyOfType));
    const start = patterns?.length === 1 ? patterns[0]?.split("*")[0] : undefined;
    return start ? requests.openUnderPrefix(tx, keyOfTypeStart(start)) : requests.withStatus(tx, "pending");
  }

  const fits = (request: ApprovalRequest) =>
    request.status === "pending" &&
    (mission === undefined || request.mission === mission) &&
    (target === undefined || request.effect.targets.includes(target)) &&
    (patterns?.some((pattern) => matchesType(pattern, request.effect.type)) ?? true) &&
    (words.length === 0 || startsWords(words, wordsOf(request))) &&
    (!mine ||
      (mayApprove(request, owner, tx.now, admins) &&
        !liveApprovals(request, tx.now).some((approval) => approval.owner === owner)));
  return (await openAmong(owners, await candidates())).filter(fits);
}

function startsWords(starts: readonly string[], words: readonly string[]): boolean {
  return starts.every((start) => words.some((word) => word.startsWith(start)));
}
