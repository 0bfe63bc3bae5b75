import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { type ApprovalRequest, errorText, isObject, sha256Hex } from "@sprag/core";
import { structuredPatch } from "diff";

const MAX_BYTES = 1024 * 1024;
const MAX_DIFF_MS = 2000;

/** What a request would change in a file, as lines to print. There are none for any other request. */
export async function fileDiff({ effect: { type, params }, before }: ApprovalRequest): Promise<string[]> {
  const { path, content, edits, dryRun } = params;
  if (typeof path !== "string") return [];
  if (type === "file.edit" && Array.isArray(edits)) {
    // The server only shows what such an edit would do, so a diff would pass for a change.
    if (dryRun === true) return [`This is a dry run. It changes nothing in ${path}.`];
    return edits.flatMap((edit, index) => {
      const { oldText, newText } = Object(edit);
      if (typeof oldText !== "string" || typeof newText !== "string") return [];
      // An edit does not say where in the file it falls, so it has no line numbers.
      const lines = hunks(`${oldText}\n`, `${newText}\n`).map((line) => line.replace(/^ {2}@@.*/, "  @@"));
      return [`Edit ${index + 1} of ${edits.length} in ${path}:`, ...lines];
    });
  }
  if (type !== "file.write" || typeof content !== "string") return [];
  if (before === null && !existsSync(path)) return [`New file ${path}:`, ...hunks("", content)];
  try {
    return [`Change to ${path}:`, ...hunks(await textBefore(path, before), content)];
  } catch (error) {
    return [`All of ${path} is replaced. There is no diff: ${errorText(error)}`];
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

/** Each line of the file is indented and marked, so that none can pass for a line of Sprag's. */
function hunks(before: string, after: string): string[] {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, timeout: MAX_DIFF_MS });
  if (!patch) return ["  The two differ too much for a diff."];
  if (patch.hunks.length === 0) return ["  No line changes."];
  return patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `  @@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines.map((line) => `  ${line.replaceAll("\t", "⇥   ")}`),
  ]);
}
