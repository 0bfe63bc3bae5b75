import { randomUUID } from "node:crypto";
import {
  chmodSync,
  closeSync,
  constants,
  fstatSync,
  fsyncSync,
  lstatSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { setImmediate } from "node:timers/promises";
import { errorText } from "@sprag/core";

export const codeOf = (error: unknown): unknown => Object(error).code;

export const isFolder = (path: string): boolean =>
  lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

/** Whether a path is a folder's own, or lies beneath it. */
export const isWithin = (folder: string, path: string): boolean =>
  path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/");

/** Makes a file's content, or a folder's names, durable. */
export function syncToDisk(path: string): void {
  const descriptor = openSync(path, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Writes a small file all at once. */
export function replaceFile(path: string, content: string): void {
  const draft = `${path}.${randomUUID()}`;
  writeFileSync(draft, content, { flush: true });
  renameSync(draft, path);
}

/** A working copy is not what it must be. The message says why, to the run that made it. */
export class Unfit extends Error {}

/** Reads a file that another process may swap or grow: never through a link, from a pipe or past `maxBytes`. */
export function readPlainFile(path: string, maxBytes: number): Buffer {
  const notPlain = new Unfit("It is not a plain file. Write the content there itself.");
  if (!lstatSync(path).isFile()) throw notPlain;
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw notPlain;
    if (stats.size > maxBytes) throw tooLarge(stats.size, maxBytes);
    const content = Buffer.allocUnsafe(stats.size);
    let length = 0;
    for (let count = 1; count > 0 && length < content.length; length += count)
      count = readSync(descriptor, content, length, content.length - length, length);
    return content.subarray(0, length);
  } finally {
    closeSync(descriptor);
  }
}

export function tooLarge(bytes: number, maxBytes: number): Unfit {
  return new Unfit(`It has ${bytes} bytes, and maxBytes is ${maxBytes}. Make it smaller.`);
}

function unlock(path: Buffer): void {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
  chmodSync(path, 0o700);
  for (const name of readdirSync(path, "buffer")) unlock(Buffer.concat([path, Buffer.from("/"), name]));
}

/** Removes whatever is at a path, read-only folders included. */
export function remove(path: string | Buffer): void {
  try {
    rmSync(path, { recursive: true, force: true });
  } catch {
    unlock(Buffer.from(path));
    rmSync(path, { recursive: true, force: true });
  }
}

/** Does housekeeping on which no decision rests. What it fails to clear is left for the next collection. */
export async function tidying(what: string, work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    process.emitWarning(`${what} was not cleared away: ${errorText(error)}`, "SpragWarning");
  }
}

/** Synchronous calls walk a tree several times faster. This lets timers and leases run between them. */
export function breather(): () => Promise<void> | undefined {
  let last = performance.now();
  return () => {
    if (performance.now() - last < 20) return undefined;
    return setImmediate().then(() => {
      last = performance.now();
    });
  };
}
