import { readFile } from "node:fs/promises";
import { type JsonObject, sha256Hex } from "@sprag/core";
import { stateOf } from "./file-state.js";

interface Edit {
  readonly oldText: string;
  readonly newText: string;
  /** Whether every match is replaced. Only a coding agent's own tool sets it. */
  readonly all?: boolean;
}

/** A file's state, and under `edited` the state that the edits would give it: `null` if they do not fit. */
export async function stateForEdits(path: string, edits: readonly Edit[]) {
  const state = await stateOf(path);
  const [own] = edits.filter(({ all }) => all !== undefined);
  if (state?.kind !== "file") return state && { ...state, edited: null };
  const text = await readFile(path, "utf8");
  return {
    ...state,
    trimmedSha256: trimmedDigest(text),
    edited: own ? predictOwn(text, own) : predict(text, edits),
  };
}

/**
 * The server replaces the first exact match. Failing that, it takes lines that differ only in the space around
 * them and chooses the new indentation itself, so that only the trimmed lines can be predicted.
 */
function predict(original: string, edits: readonly Edit[]): JsonObject | null {
  let text = withPlainBreaks(original);
  let exact = true;
  for (const edit of edits) {
    const [from, to] = [withPlainBreaks(edit.oldText), withPlainBreaks(edit.newText)];
    if (text.includes(from)) {
      text = text.replace(from, () => to);
      continue;
    }
    const [haystack, needle] = [`\n${trimmed(text)}\n`, `\n${trimmed(from)}\n`];
    const at = haystack.indexOf(needle);
    if (at < 0) return null;
    const lines = text.split("\n");
    lines.splice(lineCount(haystack.slice(0, at)) - 1, lineCount(from), to);
    text = lines.join("\n");
    exact = false;
  }
  return exact ? { sha256: sha256Hex(text) } : { trimmedSha256: trimmedDigest(text) };
}

/** An agent has its own ways with line ends, quotes and near matches. After those, all that is sure is that the file is there. */
function predictOwn(text: string, { oldText, newText, all }: Edit): JsonObject {
  const isPlain =
    oldText !== "" && newText !== "" && text.includes(oldText) && !/\r|[ \t]$/m.test(text + newText);
  return isPlain
    ? { sha256: sha256Hex(text[all ? "replaceAll" : "replace"](oldText, () => newText)) }
    : { kind: "file" };
}

const withPlainBreaks = (text: string) => text.replaceAll("\r\n", "\n");
const lineCount = (text: string) => text.split("\n").length;
const trimmedDigest = (text: string) => sha256Hex(trimmed(text));

function trimmed(text: string): string {
  return text
    .split("\n")
    .map((line) => line.trim())
    .join("\n");
}
