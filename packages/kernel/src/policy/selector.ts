import { listOf, matchesType } from "@sprag/core";
import type { EffectSelector } from "./types.js";

/** The types and globs that a selector names. */
export function patternsOf(selector: EffectSelector): string[] {
  return listOf(selector).map((item) => (typeof item === "string" ? item : item.type));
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
