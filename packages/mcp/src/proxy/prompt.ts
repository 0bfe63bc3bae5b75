// With `--ask host`, the client's own user is asked whether a call may run.
import { NotApplied } from "@sprag/core";
import type { Fields } from "./message.js";

/** A person cannot check more than this in a dialog, and none may be hidden from them. So a longer call goes to an owner. */
const MAX_LENGTH = 20_000;

/** The key of the question among a round's `inputRequests`. */
export const PROMPT_KEY = "sprag_confirm";

/** The user was asked, and no answer came. */
export class Unanswered extends NotApplied {
  constructor() {
    super("The user was asked whether this may run, and did not answer. An owner must now approve it.");
  }
}

/** The elicitation that asks about a call, if it is short enough to be shown whole. */
export function promptFor(server: string | undefined, tool: string, args: Fields) {
  const where = server === undefined ? "" : ` on ${shown(server)}`;
  const message = `Sprag: may the agent call ${shown(tool)}${where} with these arguments?\n${shown(args)}`;
  if (message.length > MAX_LENGTH) return undefined;
  return {
    method: "elicitation/create",
    params: { message, requestedSchema: { type: "object", properties: {} } },
  };
}

export type Prompt = NonNullable<ReturnType<typeof promptFor>>;

/** @throws NotApplied unless the answer is yes. */
export function requireConsent(answer: unknown): void {
  const { action } = Object(answer);
  if (action === "accept") return;
  if (action !== "decline" && action !== "cancel") throw new Unanswered();
  throw new NotApplied("The user was asked, and said no. Do not try it again, or in another way.");
}

/** JSON in which no character can hide or reorder the text around it. */
function shown(value: unknown): string {
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, null, 2).replace(/[\p{Cf}\p{Zl}\p{Zp}\u007f-\u009f]/gu, (character) =>
    character.split("").map(escaped).join(""),
  );
}
