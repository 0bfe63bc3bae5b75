import { type ApprovalRequest, decimalsOf, isMoney, type Json, majorUnits } from "@sprag/core";

/** A request is found by its first so many words, so that a long text does not fill the index. */
const MAX_WORDS = 100;
const MAX_WORD_LENGTH = 16;
const MAX_TEXT_LENGTH = 2000;

/** The words of a text, in lower case and cut to the length that is compared. */
export function wordsIn(text: string, maxLength = MAX_WORD_LENGTH): string[] {
  const words =
    text
      .slice(0, MAX_TEXT_LENGTH)
      .normalize("NFKC")
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return words.map((word) => [...word].slice(0, maxLength).join(""));
}

function valuesIn(value: Json): string[] {
  // People know an amount as "120.50", and programs as 12050.
  if (isMoney(value))
    return [value.currency, String(value.minor), majorUnits(value.minor, decimalsOf(value.currency))];
  if (typeof value === "object" && value !== null) return Object.values(value).flatMap(valuesIn);
  return typeof value === "string" || typeof value === "number" ? [String(value)] : [];
}

/** The words that a search finds a call by. Short values come before long ones, which are mostly prose. */
export function wordsOf(
  {
    mission,
    effect,
    parts = [],
    description = "",
  }: Pick<ApprovalRequest, "mission" | "effect" | "parts" | "description">,
  maxLength = MAX_WORD_LENGTH,
): string[] {
  const values = valuesIn(effect.params).sort((left, right) => left.length - right.length);
  const ofParts = parts.flatMap(({ targets }) => targets).slice(0, MAX_WORDS);
  const texts = [mission, ...effect.targets, description, ...values.slice(0, MAX_WORDS), ...ofParts];
  return [...new Set(texts.flatMap((text) => wordsIn(text, maxLength)))].slice(0, MAX_WORDS);
}

/** It is ASCII, and the key of a word's start is the start of the word's key. */
export const keyOfWord = (word: string): string => `word:${encodeURIComponent(word)}`;

/** The same for the start of an effect's type, which is what a glob has. */
export const keyOfTypeStart = (start: string): string =>
  `starts:${encodeURIComponent([...start].slice(0, MAX_WORD_LENGTH).join(""))}`;

/** The key of the requests that name an owner, or with no name, of those that the admins may approve. */
export const keyOfApprover = (owner = ""): string => `approver:${owner}`;

/** The keys that `pending` finds a request by, besides those of its type and its targets. */
export function keysOfFilters(request: ApprovalRequest): string[] {
  const { approvers } = request;
  const named = approvers?.flatMap(({ owners, admins, escalation }) => [
    ...owners,
    ...(escalation?.to ?? []),
    ...(admins ? [""] : []),
  ]);
  return [
    keyOfTypeStart(request.effect.type),
    ...wordsOf(request).map(keyOfWord),
    ...new Set((named ?? [""]).map(keyOfApprover)),
  ];
}
