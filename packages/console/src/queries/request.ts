import type { ApprovalRequest, Denial } from "@sprag/core";
import { notFound, type OwnerRecords } from "@sprag/firewall";
import { keysToLookUp } from "@sprag/kernel";
import type { Transaction } from "@sprag/ledger";
import { replanning } from "@sprag/obligations";
import { type AttemptView, attemptView } from "./attempt.js";
import { type Capacity, capacityOf } from "./capacity.js";

/** A request, with what bears on the answer and what came of it. */
export interface RequestView {
  readonly request: ApprovalRequest;
  /** The latest standing denials of this effect or of something close to it. */
  readonly denials: readonly Denial[];
  readonly attempt?: AttemptView;
  /** With a request to change the plan. */
  readonly capacity?: Capacity;
}

const MAX_RELATED = 10;

export async function requestView(tx: Transaction, owners: OwnerRecords, id: string): Promise<RequestView> {
  const request = await owners.request(id);
  if (!request) throw notFound(tx, "request", id);
  const { mission, effect, attemptId } = request;
  const related = await owners.denialsUnder(mission, keysToLookUp(effect, mission));
  const attempt = attemptId === undefined ? undefined : await attemptView(tx, attemptId);
  const capacity = effect.type === replanning.type ? await capacityOf(tx) : undefined;
  return { request, denials: related.slice(-MAX_RELATED).reverse(), attempt, capacity };
}
