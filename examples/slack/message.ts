import type { WebhookPayload } from "sprag/webhooks";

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
      `Effect: ${request.effect.type} ${JSON.stringify(request.effect.params)}`,
      `Call: ${request.tool} ${JSON.stringify(request.args)}`,
      `Mission: ${request.mission}`,
      `Now: ${JSON.stringify(request.before ?? null)}. Expected: ${JSON.stringify(request.expected ?? null)}`,
      `Why: ${request.reasons.map(({ message }) => message).join(" ")}`,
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
