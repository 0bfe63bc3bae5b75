import type { Requirement } from "@sprag/core";
import picomatch from "picomatch";

const PATTERN_RULE = "a relative glob such as docs/**, with no leading ! or /, and no .. in it";

export function isPattern(value: unknown): value is string {
  return typeof value === "string" && /^[^!/].{0,499}$/s.test(value) && !value.split("/").includes("..");
}

export const PATTERNS: Requirement = [
  `a list, each ${PATTERN_RULE}`,
  (value) => Array.isArray(value) && value.every(isPattern),
];

type Matcher = (path: string) => boolean;

const tidy = (pattern: string) => pattern.replace(/^(\.\/)+|\/+$/g, "").normalize();

/** A dot or a line break in a name hides nothing, and brackets, as in app/(shop)/[id], are also taken as written. */
function globMatcher(globs: readonly string[]): Matcher {
  const readings = new Set(globs.flatMap((glob) => [glob, glob.replace(/(?<!\\)[()[\]|"]/g, "\\$&")]));
  const matches = picomatch([...readings], { dot: true, flags: "s", windows: false });
  return (path) => matches(path.normalize());
}

/** Matches what the patterns name, and everything beneath it. */
export function matcher(patterns: readonly string[]): Matcher {
  const bare = patterns.map(tidy);
  const matches = globMatcher(
    bare.flatMap((pattern) => (pattern === "." || pattern === "" ? "**" : [pattern, `${pattern}/**`])),
  );
  // A name with braces or a star is also taken as it is written.
  return (path) => matches(path) || bare.some((pattern) => `${path.normalize()}/`.startsWith(`${pattern}/`));
}

/** Matches the folders on the way to what the patterns name, as far as their first `**`. */
export function ancestorMatcher(patterns: readonly string[]): Matcher {
  const ancestors = patterns.flatMap((pattern) => {
    const steps = tidy(pattern).split("/").filter(Boolean);
    const end = steps.includes("**") ? steps.indexOf("**") : steps.length - 1;
    return steps.slice(0, end).map((_, last) => steps.slice(0, last + 1).join("/"));
  });
  return globMatcher(ancestors);
}
