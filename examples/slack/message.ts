import type { WebhookEvent, WebhookPayload } from "sprag/webhooks";

interface PlainText {
  readonly type: "plain_text";
  readonly text: string;
  readonly emoji: false;
}

interface Button {
  readonly type: "button";
  readonly text: PlainText;
  readonly action_id: "approve" | "deny";
  readonly value: string;
}

type Block =
  | { readonly type: "section"; readonly text: PlainText }
  | { readonly type: "actions"; readonly elements: readonly Button[] };

/** The part of Slack's Block Kit that this example uses. */
export interface SlackMessage {
  /** The notification. Slack reads it as markup, so no agent's word goes here. */
  readonly text: string;
  readonly blocks: readonly Block[];
}

/** Slack's limit for a section's text. */
const MAX_TEXT = 3000;
const UNSEEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

/** Text that cannot ping, link, start a line of its own or hide a part of itself. */
function plain(text: string): PlainText {
  const inert = text
    .replace(UNSEEN, (unseen) => `\\u${unseen.codePointAt(0)?.toString(16).padStart(4, "0")}`)
    .replace(/[&<>]/g, (special) => ENTITIES[special] ?? special);
  return { type: "plain_text", text: inert, emoji: false };
}

const section = (text: PlainText): Block => ({ type: "section", text });

export function messageFor({ requestId, request }: WebhookPayload["data"]): SlackMessage {
  const text = "An agent is waiting for an answer.";
  const rows =
    request &&
    [
      ...(request.description ? [request.description] : []),
      `Effect: ${request.effect.type} ${JSON.stringify(request.effect.params)}`,
      `Call: ${request.tool} ${JSON.stringify(request.args)}`,
      `Mission: ${request.mission}`,
      `Now: ${JSON.stringify(request.before ?? null)}. Expected: ${JSON.stringify(request.expected ?? null)}`,
      `Why: ${request.reasons.map(({ message }) => message).join(" ")}`,
      ...(request.approvers ?? []).map(
        ({ owners, admins }) => `Needs: ${admins ? "an admin" : owners.join(", ")}`,
      ),
    ].map(plain);
  // An owner answers for all of a request, so one that would have to be cut gets no buttons.
  if (!rows || rows.some((row) => row.text.length > MAX_TEXT)) {
    return {
      text,
      blocks: [section(plain(`The request ${requestId} is too long to show. Open it in the console.`))],
    };
  }
  // The digest ties a click to what was shown. If the agent rewords the request, the old button no longer approves.
  const value = JSON.stringify({ id: requestId, digest: request.digest });
  const elements: Button[] = [
    { type: "button", text: plain("Approve"), action_id: "approve", value },
    { type: "button", text: plain("Deny"), action_id: "deny", value },
  ];
  return { text, blocks: [...rows.map(section), { type: "actions", elements }] };
}

function newsOf({ type, data }: WebhookPayload<WebhookEvent>): string | undefined {
  if (type === "request.answered") return `${data.owner} ${data.answer} it`;
  if (type === "request.escalated") return `Nobody has answered, so ${data.to.join(", ")} may approve it too`;
  if (type === "request.expired") return `It has ${data.status}`;
  // The channel was never asked about a call that a rule allowed.
  return type === "attempt.settled" && data.requestId ? `Its call ended ${data.status}` : undefined;
}

/** What has become of a request, in one line. */
export function updateFor(payload: WebhookPayload<WebhookEvent>): SlackMessage | undefined {
  const news = newsOf(payload);
  if (news === undefined) return undefined;
  const { data } = payload;
  const about = ("attemptId" in data ? data.attempt : data.request)?.description ?? data.requestId;
  // Cut before it is escaped, since one character may become eight.
  return {
    text: "A request has moved on.",
    blocks: [section(plain(`${news}: ${about}`.slice(0, MAX_TEXT / 8)))],
  };
}
