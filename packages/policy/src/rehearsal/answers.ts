import {
  type Approval,
  type ApprovalRequest,
  endOfRequest,
  type HistoryEvent,
  isOpenRequest,
  type Reason,
} from "@sprag/core";
import { approversOf, missingApprovals } from "@sprag/kernel";
import type { Rehearsal } from "./rehearsal.js";

interface Asked {
  readonly recorded: ApprovalRequest;
  approvals: readonly Approval[];
  /** The same question under the new policy. */
  rehearsed?: ApprovalRequest;
}

/** What became of one scope's recorded requests, for judging their approvals under a new policy. */
export class RecordedAnswers {
  readonly #asked = new Map<string, Asked>();

  constructor(private readonly rehearsal: Rehearsal) {}

  async follow(event: HistoryEvent): Promise<void> {
    if (event.type === "requested" && !event.erased) {
      const { request } = event;
      this.#asked.set(request.id, { recorded: request, approvals: request.approvals ?? [] });
    }
    if (event.type === "acknowledged" && event.mission !== undefined)
      await this.rehearsal.owner(event.scope).acknowledge(event.mission);
    const asked = "requestId" in event && this.#asked.get(event.requestId);
    if (!asked) return;
    if (event.type === "approved") {
      const { owner, at } = event;
      asked.approvals = [...asked.approvals.filter((earlier) => earlier.owner !== owner), { owner, at }];
    }
    // Left waiting here, it would hold back a later call that the policy allows.
    if (event.type === "withdrawn" && asked.rehearsed) {
      const request = await this.rehearsal.owner(event.scope).request(asked.rehearsed.id);
      if (isOpenRequest(request)) await this.rehearsal.withdraw(request);
    }
  }

  rehearsedAs(requestId: string, request: ApprovalRequest | undefined): void {
    const asked = this.#asked.get(requestId);
    if (asked) asked.rehearsed = request;
  }

  /** Why the approvals that a call ran on would not satisfy `request`, which the new policy makes of it. */
  shortfall(requestId: string, request: ApprovalRequest | undefined): Reason | undefined {
    const asked = this.#asked.get(requestId);
    this.#asked.delete(requestId);
    if (!asked || !request) return undefined;
    const { approvals, recorded } = asked;
    const waitsMs = endOfRequest(request) - request.requestedAt;
    // An amendment is given more time than its original had.
    const inTime = approvals.filter(({ at }) => recorded.amends || at - recorded.requestedAt < waitsMs);
    if (missingApprovals(approversOf(request), inTime, recorded.requestedAt, this.rehearsal.admins) === 0)
      return undefined;
    const verdict = inTime.length < approvals.length ? "would have come too late" : "would not be enough";
    return {
      code: "rule",
      message: `The approval of ${approvals.map(({ owner }) => owner).join(" and ")} ${verdict}.`,
    };
  }
}
