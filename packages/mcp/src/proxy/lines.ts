const NEWLINE = 0x0a;

export interface LineHandlers {
  line(bytes: Buffer): void;
  /** Called once, as soon as a line passes the limit. The rest of that line is thrown away. */
  tooLong(): void;
}

/** Cuts a stream into lines. It works on bytes, so that a character split between two chunks arrives intact. */
export class Lines {
  #parts: Buffer[] = [];
  #bytes = 0;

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
    if (this.#bytes > this.maxBytes) return;
    this.#bytes += part.length;
    this.#parts.push(part);
    if (this.#bytes <= this.maxBytes) return;
    this.#parts = [];
    this.handlers.tooLong();
  }

  #finish(): void {
    const parts = this.#parts;
    this.#parts = [];
    this.#bytes = 0;
    if (parts[0]) this.handlers.line(parts.length === 1 ? parts[0] : Buffer.concat(parts));
  }
}
