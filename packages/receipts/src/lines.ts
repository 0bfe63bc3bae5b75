import { SpragError } from "@sprag/core";
import { MAX_TOKEN_LENGTH } from "./jws.js";

type Chunk = string | Uint8Array;

/** UTF-8 text, whole or in pieces. */
export type TextSource = Chunk | ReadableStream<Uint8Array> | Iterable<Chunk> | AsyncIterable<Chunk>;

/** Room for the longest token, and for what a bundle puts around it. */
const MAX_LINE_LENGTH = MAX_TOKEN_LENGTH + 1024;

const NEWLINE = 10;

/** Not every browser can iterate a stream. */
export async function* chunksOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    // Not awaited: one branch of a cloned body is cancelled only when the other is too. A failed read has thrown already.
    reader.cancel().catch(() => {});
  }
}

function piecesOf(source: TextSource): Iterable<Chunk> | AsyncIterable<Chunk> {
  if (typeof source === "string" || ArrayBuffer.isView(source)) return [source];
  const object = Object(source);
  if ("getReader" in object) return chunksOf(object);
  if (Symbol.iterator in object || Symbol.asyncIterator in object) return object;
  throw new SpragError("invalid_argument", "Give text, bytes, a stream, or an iterable of text or bytes.");
}

/** Reads the lines that are not blank, trimmed, with only one in memory. */
export class Lines implements AsyncIterable<string> {
  /** The number of the line last read, from 1. */
  number = 0;
  /** How much has been read. Text counts by its length. */
  bytes = 0;

  constructor(private readonly source: TextSource) {}

  async *[Symbol.asyncIterator](): AsyncGenerator<string> {
    const decoder = new TextDecoder();
    let line = "";
    for await (const piece of piecesOf(this.source)) {
      this.bytes += piece.length;
      const text = typeof piece === "string" ? piece : decoder.decode(piece, { stream: true });
      if (text.includes("\0"))
        throw new SpragError("token_malformed", "This is not UTF-8 text. If it is UTF-16, save it as UTF-8.");
      for (let start = 0; start < text.length; ) {
        if (line === "") start = this.#skipBlank(text, start);
        const end = text.indexOf("\n", start);
        line += text.slice(start, end < 0 ? text.length : end);
        if (line.length > MAX_LINE_LENGTH)
          throw new SpragError("token_too_large", "A line is over 40 MiB, which no Sprag token is.");
        if (end < 0) break;
        this.number++;
        yield line.trim();
        line = "";
        start = end + 1;
      }
    }
    this.number++;
    const last = (line + decoder.decode()).trim();
    if (last !== "") yield last;
  }

  /** Passes over white space in one step, however many lines it fills, and gives the place after it. */
  #skipBlank(text: string, start: number): number {
    const found = text.slice(start).search(/\S/);
    const end = found < 0 ? text.length : start + found;
    for (let at = start; at < end; at++) if (text.charCodeAt(at) === NEWLINE) this.number++;
    return end;
  }
}
