// An answer is done when the ledger shows it, whatever reply came or failed to come.
import { type Constraints, type Cover, type Denial, type JsonObject, sameJson } from "@sprag/core";
import type { RequestView } from "../../../src/queries/request.js";
import { counted, listText, timeText } from "../../shared/format.js";
import { failureText } from "../parts/action.js";
import { amendedText, reachText, saidText, wordOf } from "../parts/words.js";
import { type ApiError, post } from "../state/client.js";

export type Answer =
  | { readonly verb: "approve" }
  | { readonly verb: "decline"; readonly reason: string }
  | { readonly verb: "amend"; readonly reason: string; readonly params: JsonObject }
  | { readonly verb: "deny"; readonly reason: string; readonly cover?: Cover; readonly everywhere: boolean }
  | {
      readonly verb: "grant";
      readonly forMs: number;
      readonly maxUses: number;
      readonly where?: Constraints;
      readonly everywhere: boolean;
    };

export function send(
  { id, digest }: { id: string; digest: string },
  { verb, ...terms }: Answer,
): Promise<unknown> {
  return post(`requests/${encodeURIComponent(id)}/${verb}`, { ...terms, digest });
}

export function isRecorded(
  answer: Answer,
  { request, status, ownDenials, grant }: RequestView,
  me: string,
): boolean {
  const mine = ownDenials.filter(
    ({ owner, reason }) => owner === me && "reason" in answer && reason === answer.reason,
  );
  switch (answer.verb) {
    case "approve":
      return (
        ["pending", "approved", "spent", "asked_again"].includes(status) &&
        request.approvals.some(({ owner }) => owner === me)
      );
    case "decline":
      return status === "declined" && request.answer?.owner === me && request.answer.reason === answer.reason;
    case "amend":
      return mine.some(({ amendment }) => amendment);
    case "deny":
      return mine.some(
        ({ amendment, cover, everywhere }) =>
          !amendment && everywhere === answer.everywhere && sameJson(cover, answer.cover),
      );
    case "grant":
      return (
        grant?.owner === me &&
        grant.maxUses === answer.maxUses &&
        (grant.mission === undefined) === answer.everywhere &&
        sameJson(grant.where, answer.where)
      );
  }
}

function sequelText(denial: Denial, status: RequestView["amendmentStatus"]): string {
  if (status === "pending" || status === "approved")
    return `Only the changed request can run${amendedText(denial)}.`;
  return status === "spent"
    ? "The changed call has been made."
    : "The changed request ended, and did not run.";
}

/** Where a request has got to: a heading, and what follows from it. */
export function storyOf({
  request,
  status,
  missing,
  ownDenials,
  amendmentStatus,
  attempt,
  since,
}: RequestView): [string, string] {
  const { answer, approvals, approvalTtlMs } = request;
  const approved = `Approved by ${listText(approvals.map(({ owner }) => owner))}`;
  const denial = ownDenials.at(-1);
  const until = timeText((answer?.at ?? 0) + approvalTtlMs);
  const ran = attempt ? " It had already run on an earlier answer." : "";
  switch (status) {
    case "pending":
      return approvals.length > 0
        ? [approved, `It needs ${counted(missing, "more approval")}.`]
        : ["Still waiting", ""];
    case "approved":
      return since.some((other) => other.status !== "failed") && request.expected !== undefined
        ? [
            approved,
            "Something else has acted on its target since it was asked, so the agent may have to ask again.",
          ]
        : [approved, `The agent may do this once, until ${until}.`];
    case "asked_again":
      return [approved, "The call has changed since, so the agent has asked again."];
    case "spent":
      return [approved, ""];
    case "denied":
      return [
        `Denied by ${denial?.owner}`,
        denial ? `${wordOf(denial)} It blocks ${reachText(denial)}.${ran}` : "",
      ];
    case "amended":
      return [
        `Amended by ${denial?.owner}`,
        denial ? `${wordOf(denial)} ${sequelText(denial, amendmentStatus)}` : "",
      ];
    case "lifted":
      return [
        "Denial lifted",
        `${answer?.owner} denied this, and that no longer stands. The agent may ask again.${ran}`,
      ];
    case "declined":
      return [
        `Declined by ${answer?.owner}`,
        `${saidText(answer?.owner ?? "", answer?.reason ?? "")} No denial stands.`,
      ];
    case "expired":
      return ["Expired", "Nobody answered in time."];
    case "lapsed":
      return [approved, "The approval lapsed unused."];
    case "withdrawn":
      return [
        "No longer waiting",
        attempt
          ? "It ran on other authority."
          : "Its host took it back, or another answer or the mission's end overtook it.",
      ];
  }
}

const NOUNS = { approve: "approval", decline: "decline", amend: "amendment", deny: "denial", grant: "grant" };

/** Why the ledger does not show an answer that was sent. `isFresh` is whether `view` was read after it. */
export function whyNotRecorded(
  { verb }: Answer,
  error: ApiError | undefined,
  view: RequestView,
  isFresh: boolean,
): string {
  const lost = `Your ${NOUNS[verb]} was not recorded`;
  if (error?.code === "digest_mismatch") return `${lost}: the agent changed the request first.`;
  if (error?.code === "not_an_approver") return `${lost}: you are not among those who may approve it.`;
  if (error && error.code !== "request_closed") return failureText(error);
  if (!isFresh)
    return error
      ? `${lost}: the request has ended.`
      : "It was sent, but the ledger cannot be read to confirm it yet.";
  const overtaken = verb === "approve" && !error ? "Your approval does not count" : lost;
  return `${overtaken}. The ledger has this instead: ${storyOf(view)[0]}.`;
}
