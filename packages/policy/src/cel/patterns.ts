import { RE2JS } from "re2js";

const MAX_CACHED_PATTERNS = 5000;
const patterns = new Map<string, RE2JS>();

/** @throws for a pattern that is not RE2's syntax. */
export function linearPattern(pattern: string): RE2JS {
  const known = patterns.get(pattern);
  if (known) return known;
  if (patterns.size === MAX_CACHED_PATTERNS) patterns.clear();
  const compiled = RE2JS.compile(pattern);
  patterns.set(pattern, compiled);
  return compiled;
}

/**
 * The source of a string literal, with the escapes kept that a pattern reads differently. To CEL, `\b` is a
 * backspace and `\?` a bare question mark. YAML's double quotes and JavaScript make the backspace even earlier.
 */
export function keepingPatternEscapes(literal: string): string {
  if (/^r/i.test(literal)) return literal.replaceAll("\b", "\\b");
  return literal
    .replace(/\\./gs, (pair) => (pair === "\\b" || pair === "\\?" ? `\\${pair}` : pair))
    .replaceAll("\b", "\\\\b");
}

const matches = (text: string, pattern: string) => linearPattern(pattern).test(text);

/** The library's own `matches` backtracks. */
export const PATTERN_FUNCTIONS = {
  "string.matches(string): bool": matches,
  "matches(string, string): bool": matches,
};
