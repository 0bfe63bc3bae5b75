import { createReadStream } from "node:fs";
import { text } from "node:stream/consumers";
import { errorText, SpragError } from "@sprag/core";

const MAX_KEYS_BYTES = 1024 * 1024;

/** Longer than any checkpoint or head. */
const MAX_CHECKPOINT_BYTES = 16 * 1024;

function unreadable(file: string, cause: unknown): SpragError {
  return new SpragError("invalid_argument", `${file} cannot be read: ${errorText(cause)}`, { cause });
}

/** The bytes of a file, or of standard input for `-`. */
export async function* readBytes(file: string): AsyncGenerator<Uint8Array> {
  try {
    yield* file === "-" ? process.stdin : createReadStream(file);
  } catch (cause) {
    throw unreadable(file, cause);
  }
}

/** The first line of a file: a checkpoint, or the start of a bundle. */
export async function readCheckpoint(file: string): Promise<string> {
  try {
    const start = await text(createReadStream(file, { end: MAX_CHECKPOINT_BYTES }));
    return start.trim().split("\n", 1)[0] ?? "";
  } catch (cause) {
    throw unreadable(file, cause);
  }
}

/** Public keys as JSON. `maker` is the command that prints them. What takes the keys checks their shape. */
export async function readKeys<Keys>(file: string, maker: string): Promise<Keys> {
  try {
    return JSON.parse(await text(createReadStream(file, { end: MAX_KEYS_BYTES })));
  } catch (cause) {
    // The parser's own message quotes the file, which may be a private key named by mistake.
    const fault =
      cause instanceof SyntaxError ? "it is not JSON in UTF-8 of at most 1 MiB" : errorText(cause);
    throw new SpragError("invalid_key", `${file} cannot be read: ${fault}. Make it with \`sprag ${maker}\`.`);
  }
}
