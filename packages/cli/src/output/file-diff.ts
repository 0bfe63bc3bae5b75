import type { ApprovalRequest } from "@sprag/core";

/** What a request would change in a file, as lines to print. There are none for any other request. */
export async function fileDiff(request: ApprovalRequest): Promise<string[]> {
  if (!request.effect.type.startsWith("file.")) return [];
  // Loaded here, so that no other command pays for the console at its start.
  const { fileChanges } = await import("@sprag/console");
  return (await fileChanges(request)).flatMap(({ title, lines, note }) => [
    title,
    // Each line of the file is indented and marked, so that none can pass for a line of Sprag's.
    ...(note ? [note] : lines).map((line) => `  ${line.replaceAll("\t", "⇥   ")}`),
  ]);
}
