import { readdirSync, type Stats } from "node:fs";
import { remove } from "../../system/disk.js";

const SET_ID = 0o6000;

export const NOT_UTF8 = "Its name is not UTF-8. Rename it.";
export const REPLACED = "The folder itself was removed or replaced. Change only what it holds.";
export const MAX_DEPTH = 100;

export const beneath = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name);

/** The folders on the way to a relative path, from the deepest up. The top is not among them. */
export function* ancestorsOf(path: string): Generator<string> {
  for (let end = path.lastIndexOf("/"); end > 0; end = path.lastIndexOf("/", end - 1))
    yield path.slice(0, end);
}

/** Why no version can hold this, if none can. */
export function oddityOf(name: string, stats: Stats): string | undefined {
  if (name.includes("\uFFFD")) return NOT_UTF8;
  if (stats.isFile()) return stats.mode & SET_ID ? "It is setuid or setgid. Clear that bit." : undefined;
  if (stats.isDirectory() || stats.isSymbolicLink()) return undefined;
  const kind = stats.isFIFO() ? "a named pipe" : stats.isSocket() ? "a socket" : "a device file";
  return `It is ${kind}. Only files, folders and symlinks can be kept, so do not leave it there.`;
}

/** The names in a spare copy's folder. One that is not UTF-8 cannot be named in a string, so it is removed here. */
export function namesIn(path: string): string[] {
  const names = readdirSync(path);
  if (!names.some((name) => name.includes("\uFFFD"))) return names;
  for (const name of readdirSync(path, "buffer"))
    if (name.toString().includes("\uFFFD")) remove(Buffer.concat([Buffer.from(`${path}/`), name]));
  return readdirSync(path);
}

/** Some paths, for a message. */
export function listed(paths: readonly string[]): string {
  return `${paths.slice(0, 10).join(", ")}${paths.length > 10 ? ", and more" : ""}`;
}
