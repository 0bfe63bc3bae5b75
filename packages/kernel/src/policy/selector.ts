import { listOf } from "@sprag/core";
import type { EffectSelector } from "./types.js";

/** The types and globs that a selector names. */
export function patternsOf(selector: EffectSelector): string[] {
  return listOf(selector).map((item) => (typeof item === "string" ? item : item.type));
}

/** Whether a type fits a pattern, in which `*` stands for any run of characters, dots included. */
export function matchesType(pattern: string, type: string): boolean {
  const [head = "", ...parts] = pattern.split("*");
  const tail = parts.pop();
  if (tail === undefined) return pattern === type;
  if (!type.startsWith(head)) return false;
  let from = head.length;
  for (const part of parts) {
    const at = type.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return type.length - tail.length >= from && type.endsWith(tail);
}

/** Whether a pattern can match any declared type. A declared type such as `mcp.*` is an open family. */
export function canMatch(pattern: string, declared: readonly string[]): boolean {
  const [head = ""] = pattern.split("*");
  return declared.some((type) => {
    if (!type.endsWith("*")) return matchesType(pattern, type);
    const prefix = type.slice(0, -1);
    return head.startsWith(prefix) || (head !== pattern && prefix.startsWith(head));
  });
}
