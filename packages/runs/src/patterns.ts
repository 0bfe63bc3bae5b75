import picomatch from "picomatch";

export const PATTERN_RULE = "a relative glob such as docs/**, with no leading ! or /, and no .. in it";

export function isPattern(value: unknown): value is string {
  return typeof value === "string" && /^[^!/].{0,499}$/s.test(value) && !value.split("/").includes("..");
}

/** Matches what the patterns name, and everything beneath it. A dot or a line break in a name hides nothing. */
export function matcher(patterns: readonly string[]): (path: string) => boolean {
  const bare = patterns.map((pattern) => pattern.replace(/^(\.\/)+|\/+$/g, "").normalize());
  const globs = bare.flatMap((pattern) =>
    pattern === "." || pattern === "" ? "**" : [pattern, `${pattern}/**`],
  );
  const matches = picomatch(globs, { dot: true, flags: "s", windows: false });
  return (given) => {
    const path = given.normalize();
    // A name such as app/[id] is also taken as it is written.
    return matches(path) || bare.some((pattern) => path === pattern || path.startsWith(`${pattern}/`));
  };
}
