import { basename } from "node:path";

// A pattern is a shell glob, in which a backslash makes the next character plain.

export const escaped = (text: string): string => text.replace(/[\\*?[\]]/g, "\\$&");

export const unescaped = (pattern: string): string => pattern.replace(/\\(.)/gs, "$1");

const TOKEN = /\\.|\[[!^]?\]?(?:\[:\w+:\]|[^\]/]){0,200}?\](?<!:\]|\[[!^]?\])|./gsu;
const tokensOf = (pattern: string): string[] => pattern.match(TOKEN) ?? [];
const isSet = (token: string) => token.length > 2 && token.startsWith("[");

export function hasWildcard(pattern: string): boolean {
  return (
    /[*?[]/.test(pattern) && tokensOf(pattern).some((token) => token === "*" || token === "?" || isSet(token))
  );
}

/** A class such as `[:alpha:]` is taken to fit anything. */
function fits(token: string, letter: string): boolean {
  if (!isSet(token)) return token === "?" || unescaped(token) === letter;
  if (token.includes("[:")) return true;
  const isNegated = token[1] === "!" || token[1] === "^";
  const ranges = unescaped(token.slice(isNegated ? 2 : 1, -1)).matchAll(/(.)(?:-(.))?/gsu);
  return [...ranges].some(([, from = "", to = from]) => from <= letter && letter <= to) !== isNegated;
}

/** A test of whole texts. It only ever goes back to the last `*`, so no pattern can make it slow. */
export function matcher(pattern: string): (text: string) => boolean {
  const tokens = tokensOf(pattern);
  return (text) => {
    const letters = [...text];
    let [token, star, resume] = [0, -1, 0];
    for (let at = 0; at < letters.length; ) {
      const next = tokens[token];
      if (next === "*") [star, resume] = [token++, at];
      else if (next !== undefined && fits(next, letters[at] ?? "")) [token, at] = [token + 1, at + 1];
      else if (star < 0) return false;
      else [token, at] = [star + 1, ++resume];
    }
    return tokens.slice(token).every((rest) => rest === "*");
  };
}

/** A test of relative paths against globs such as a `.gitignore` has. Each may fit the last name, or the whole. */
export function anyOf(globs: readonly string[]): (path: string) => boolean {
  const tests = globs.map((glob) => matcher(glob.replace(/^(?:\*\*)?\/|\/(?:\*\*)?$/g, "")));
  return (path) => tests.some((fits) => fits(basename(path)) || fits(path));
}

/** A test of relative paths against the text of a `.gitignore`, in which the last line that fits decides. */
export function ignoredBy(text: string): (path: string) => boolean {
  const rules = text
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => line !== "" && !line.startsWith("#"))
    .map((line) => ({ ignores: !line.startsWith("!"), fits: anyOf([line.replace(/^!/, "")]) }));
  return (path) => rules.findLast(({ fits }) => fits(path))?.ignores ?? false;
}
