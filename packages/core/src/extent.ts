import { isObject } from "./json.js";
import { instantMs } from "./time.js";

/** The folders above an absolute path, nearest last. `/a/b/c` gives `/`, `/a` and `/a/b`. */
export function foldersAbove(path: string): string[] {
  const separator = separatorOf(path);
  const folders: string[] = [];
  for (let at = path.indexOf(separator); at >= 0 && at < path.length - 1; ) {
    folders.push(path.slice(0, folders.length === 0 ? at + 1 : at));
    at = path.indexOf(separator, at + 1);
  }
  return folders;
}

/** Whether `path` is `folder` or lies beneath it, by whole segments. */
export function isWithinPath(path: string, folder: string): boolean {
  const separator = separatorOf(folder);
  const prefix = folder.endsWith(separator) ? folder : folder + separator;
  return (path + separator).startsWith(prefix);
}

// On POSIX a backslash is an ordinary character of a name.
function separatorOf(path: string): string {
  return /^[A-Za-z]:\\|^\\\\/.test(path) ? "\\" : "/";
}

export interface Span {
  readonly startMs: number;
  readonly endMs: number;
}

/** An interval, or an instant as its one millisecond. Anything else gives `undefined`. */
export function spanOf(value: unknown): Span | undefined {
  const instant = instantMs(value);
  if (instant !== undefined) return { startMs: instant, endMs: instant + 1 };
  if (!isObject(value)) return undefined;
  const startMs = instantMs(value.start);
  const endMs = instantMs(value.end);
  return startMs !== undefined && endMs !== undefined && startMs < endMs ? { startMs, endMs } : undefined;
}

export function overlap(left: Span, right: Span): boolean {
  return left.startMs < right.endMs && right.startMs < left.endMs;
}
