import { Outline } from "./outline.js";

const NEWLINE = 0x0a;

export interface LineHandlers {
  line(bytes: Buffer): void;
  /** Called once for a line that passes the limit, as soon as its outline is known. The line is thrown away. */
  tooLong(outline: Outline): void;
}

/** Cuts a stream into lines. It works on bytes, so that a character split between two chunks arrives intact. */
export class Lines {
  #parts: Buffer[] = [];
  #bytes = 0;
  #outline: Outline | undefined;

  constructor(
    private readonly maxBytes: number,
    private readonly handlers: LineHandlers,
  ) {}

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.#add(chunk.subarray(start, end));
      this.#finish();
      start = end + 1;
    }
    if (start < chunk.length) this.#add(chunk.subarray(start));
  }

  /** Gives a last line that has no line break. */
  end(): void {
    if (this.#bytes > 0) this.#finish();
  }

  #add(part: Buffer): void {
    if (this.#bytes > this.maxBytes) this.#outline?.push(part);
    else {
      this.#bytes += part.length;
      this.#parts.push(part);
      if (this.#bytes > this.maxBytes) this.#outline = new Outline(this.#parts.splice(0));
    }
    if (this.#outline?.isOver) this.#refuse();
  }

  #refuse(): void {
    const outline = this.#outline;
    this.#outline = undefined;
    if (outline) this.handlers.tooLong(outline);
  }

  #finish(): void {
    const parts = this.#parts;
    this.#parts = [];
    this.#bytes = 0;
    this.#refuse();
    if (parts[0]) this.handlers.line(parts.length === 1 ? parts[0] : Buffer.concat(parts));
  }
}
