import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { type ApprovalRequest, errorText, isObject, sha256Hex } from "@sprag/core";
import { structuredPatch } from "diff";

const MAX_BYTES = 1024 * 1024;
const MAX_DIFF_MS = 2000;

/** One change to a file. Each line starts with `@@`, `+`, `-`, a space or `\`. Where there are none, `note` may say why. */
export interface FileChange {
  readonly title: string;
  readonly lines: readonly string[];
  readonly note?: string;
}

/** What a request would change in a file. It is nothing for any other request. */
export async function fileChanges({
  effect: { type, params },
  before,
}: ApprovalRequest): Promise<FileChange[]> {
  const { path, content, edits, dryRun } = params;
  if (typeof path !== "string") return [];
  if (type === "file.edit" && Array.isArray(edits)) {
    // The server only shows what such an edit would do, so a diff would pass for a change.
    if (dryRun === true) return [{ title: `This is a dry run. It changes nothing in ${path}.`, lines: [] }];
    return edits.flatMap((edit, index) => {
      const { oldText, newText } = Object(edit);
      if (typeof oldText !== "string" || typeof newText !== "string") return [];
      const { lines, note } = hunks(`${oldText}\n`, `${newText}\n`);
      const title = `Edit ${index + 1} of ${edits.length} in ${path}:`;
      // An edit does not say where in the file it falls, so it has no line numbers.
      return { title, lines: lines.map((line) => line.replace(/^@@.*/, "@@")), note };
    });
  }
  if (type !== "file.write" || typeof content !== "string") return [];
  if (before === null && !existsSync(path)) return [{ title: `New file ${path}:`, ...hunks("", content) }];
  try {
    return [{ title: `Change to ${path}:`, ...hunks(await textBefore(path, before), content) }];
  } catch (error) {
    return [{ title: `All of ${path} is replaced. There is no diff: ${errorText(error)}`, lines: [] }];
  }
}

/** The ledger keeps only a digest of what a file held, so the text comes from disk, and counts only if it has that digest. */
async function textBefore(path: string, before: unknown): Promise<string> {
  if (before === null) throw new Error("it has been made since the request.");
  if (!isObject(before) || typeof before.sha256 !== "string")
    throw new Error("the request does not say what it held.");
  const found = await stat(path);
  if (!found.isFile() || found.size > MAX_BYTES) throw new Error("it is not a file of at most 1 MiB.");
  const text = await readFile(path, "utf8");
  if (sha256Hex(text) !== before.sha256) throw new Error("it has changed since the request, or is not text.");
  return text;
}

function hunks(before: string, after: string): Omit<FileChange, "title"> {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, timeout: MAX_DIFF_MS });
  if (!patch) return { lines: [], note: "The two differ too much for a diff." };
  if (patch.hunks.length === 0) return { lines: [], note: "No line changes." };
  return {
    lines: patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
      ...lines,
    ]),
  };
}
