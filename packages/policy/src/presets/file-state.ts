import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { lstat } from "node:fs/promises";

/** What is at a path. It holds a digest and never the content, because states are stored in the ledger. */
export type FileState =
  | { readonly kind: "file"; readonly bytes: number; readonly sha256: string }
  | { readonly kind: "directory" | "link" | "other" };

/** Gives `null` where nothing is. */
export async function stateOf(path: string): Promise<FileState | null> {
  const entry = await lstat(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT") throw error;
  });
  if (!entry) return null;
  if (entry.isSymbolicLink()) return { kind: "link" };
  if (!entry.isFile()) return { kind: entry.isDirectory() ? "directory" : "other" };
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return { kind: "file", bytes: entry.size, sha256: hash.digest("hex") };
}
