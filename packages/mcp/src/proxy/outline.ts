import { type Id, isId } from "./message.js";

const MAX_BYTES = 4096;
const [QUOTE, BACKSLASH, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY, SPACE] = Buffer.from('"\\{}[] ');

/**
 * The top level of a message that is too long or too broken to parse, so that it can be answered under its id.
 * Clients often write the id last. All that is nested is skipped, so this takes no memory to speak of.
 */
export class Outline {
  readonly #kept: number[] = [];
  #depth = 0;
  #inString = false;
  #escaped = false;
  #isOver = false;

  constructor(chunks: readonly Buffer[]) {
    for (const chunk of chunks) this.push(chunk);
  }

  /** Whether the rest of the message can tell no more. */
  get isOver(): boolean {
    return this.#isOver;
  }

  /** The id, if the message is a request. A response's id is the other side's. */
  get requestId(): Id | null {
    const { id, method } = this.#parse();
    return method !== undefined && isId(id) ? id : null;
  }

  /** The id, if the message is a response. */
  get responseId(): Id | undefined {
    const { id, method } = this.#parse();
    return method === undefined && isId(id) ? id : undefined;
  }

  push(chunk: Buffer): void {
    for (let at = 0; at < chunk.length && !this.#isOver; at++) {
      const byte = chunk[at] as number;
      const before = this.#depth;
      if (this.#escaped) this.#escaped = false;
      else if (byte === QUOTE) this.#inString = !this.#inString;
      else if (this.#inString) this.#escaped = byte === BACKSLASH;
      else if (byte <= (SPACE as number)) continue;
      else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) this.#depth++;
      else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) this.#depth--;
      if (before <= 1 || this.#depth <= 1) this.#kept.push(byte);
      this.#isOver = this.#depth <= 0 || this.#kept.length > MAX_BYTES;
    }
  }

  #parse(): { readonly id?: unknown; readonly method?: unknown } {
    try {
      return JSON.parse(Buffer.from(this.#kept).toString());
    } catch {
      return {};
    }
  }
}
