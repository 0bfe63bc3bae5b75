import { createReadStream } from "node:fs";
import { text } from "node:stream/consumers";
import { errorText, SpragError } from "@sprag/core";
import type { Jwks } from "@sprag/receipts";

/** A receipt, and where a person would look for it. */
export type Found = readonly [jws: string, place: string];

/** Longer than any receipt. */
const MAX_LINE_LENGTH = 64 * 1024 * 1024;
const MAX_KEYS_BYTES = 1024 * 1024;

/** Unlike readline, it gives up on a line that never ends. */
async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let line = "";
  for await (const chunk of chunks) {
    const [continuation, ...others] = chunk.split("\n");
    line += continuation;
    if (line.length > MAX_LINE_LENGTH) throw new Error("it has a line of over 64 MiB, which no receipt is.");
    for (const next of others) {
      yield line;
      line = next;
    }
  }
  yield line;
}

/** The receipts of a file, or of standard input for `-`, one a line. Blank lines are passed over. */
export async function* readReceipts(file: string): AsyncGenerator<Found> {
  const input = file === "-" ? process.stdin : createReadStream(file);
  let number = 0;
  try {
    for await (const line of linesOf(input.setEncoding("utf8"))) {
      number++;
      if (line.trim() !== "") yield [line.trim(), `Line ${number} of ${file}`];
    }
  } catch (cause) {
    throw new SpragError("invalid_argument", `${file} cannot be read: ${errorText(cause)}`, { cause });
  }
}

export async function readKeys(file: string): Promise<Jwks> {
  try {
    return JSON.parse(await text(createReadStream(file, { end: MAX_KEYS_BYTES })));
  } catch (cause) {
    // The parser's own message quotes the file, which may be a private key named by mistake.
    const fault = cause instanceof SyntaxError ? "it is not JSON of at most 1 MiB" : errorText(cause);
    throw new SpragError(
      "invalid_key",
      `${file} cannot be read: ${fault}. Make it with \`sprag keys export\`.`,
    );
  }
}
