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

/** The same without reading a file, for an effect whose content is not known. It is `null` too where nothing can be. */
export async function kindOf(path: string): Promise<{ readonly kind: FileState["kind"] } | null> {
  const entry = await lstat(path).catch((error: NodeJS.ErrnoException) => {
    if (!["ENOENT", "ENOTDIR", "ENAMETOOLONG", "ELOOP", "EACCES"].includes(String(error.code))) throw error;
  });
  if (!entry) return null;
  return {
    kind: entry.isSymbolicLink()
      ? "link"
      : entry.isFile()
        ? "file"
        : entry.isDirectory()
          ? "directory"
          : "other",
  };
}

/** What the filesystem server's move must leave. */
export function afterMove<State extends { readonly kind: string } | null>({
  source,
  destination,
}: {
  source: State;
  destination: State;
}) {
  if (source?.kind === "link" || destination?.kind === "link")
    throw new Error(
      "a path is a symbolic link, and the server would move what it leads to. Name that file itself.",
    );
  return { source: null, destination: source };
}
