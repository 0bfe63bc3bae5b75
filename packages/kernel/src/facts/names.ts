import { type Effect, foldersAbove, isPlainPath, type Json } from "@sprag/core";

const MAX_NAME_LENGTH = 8192;

/** Every text and number in a value, in lower case. */
function textsIn(value: Json): string[] {
  if (typeof value === "object" && value !== null) return Object.values(value).flatMap(textsIn);
  const text = typeof value === "string" || typeof value === "number" ? String(value) : "";
  return text !== "" && text.length <= MAX_NAME_LENGTH ? [text.toLowerCase()] : [];
}

/**
 * The values that an effect's targets were made from: `a1` for `order/A1`. They name the same thing however a
 * definition spells its target, and whichever tool takes them as arguments.
 */
export function namesOf({ params, targets }: Pick<Effect, "params" | "targets">): string[] {
  const spelt = targets.map((target) => target.toLowerCase());
  if (spelt.length === 0) return [];
  return [...new Set(textsIn(params))].filter((text) => spelt.some((target) => holdsWhole(target, text)));
}

function holdsWhole(target: string, text: string): boolean {
  const at = target.lastIndexOf(text);
  const isWordAt = (index: number) => /[\p{L}\p{N}]/u.test(target[index] ?? "");
  const splitsWord = (index: number) => isWordAt(index - 1) && isWordAt(index);
  return at >= 0 && !splitsWord(at) && !splitsWord(at + text.length);
}

/** A name, and for a path its last part too, since another tool may take that path relative to any folder. */
export function spellingsOf(name: string): string[] {
  return isPlainPath(name) ? [name, lastPartOf(name)] : [name];
}

const lastPartOf = (path: string) => path.split(/[/\\]/).findLast((part) => part !== "") ?? path;

/** What the arguments of a tool that has no mapping may be naming: each of them, a path's folders, or its last part. */
export function namesIn({ params }: Effect): string[] {
  const names = textsIn(params).flatMap((text) => {
    const name = text.replace(/^file:\/\/(?=\/)/, "");
    if (name.includes("\n")) return [];
    return isPlainPath(name) ? [name, ...foldersAbove(name).slice(1)] : [name, lastPartOf(name)];
  });
  return [...new Set(names)];
}
