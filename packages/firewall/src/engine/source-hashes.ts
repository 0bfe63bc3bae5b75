import { sha256Hex } from "@sprag/core";
import type { Phrase, SourceIndex, SourceName } from "@sprag/kernel";
import type { sources } from "@sprag/ledger";

/** A transaction writes at most this many words, so that a large source holds up no call for long. */
const WORDS_A_WRITE = 20_000;
const SPACE = 0x20;
const SYMBOLS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** The keyed hashes of one mission's words. No other mission, scope or ledger has the same. */
export class SourceHashes {
  readonly shelf: number;
  readonly #salt: string;
  readonly #known = new Map<string, number>();

  constructor(
    key: string,
    scope: string,
    private readonly mission: string,
  ) {
    const digest = sha256Hex(JSON.stringify([key, scope, mission]));
    this.#salt = digest.slice(32);
    this.shelf = Number.parseInt(digest.slice(0, 13), 16);
  }

  /** 52 bits, which a number holds exactly. */
  ofWord(text: string): number {
    let hash = this.#known.get(text);
    if (hash === undefined) {
      hash = Number.parseInt(sha256Hex(this.#salt + text).slice(0, 13), 16);
      this.#known.set(text, hash);
    }
    return hash;
  }

  /** Five characters for each word, with a space where the phrase has one. */
  ofPhrase(phrase: Phrase): string {
    const bytes = Buffer.alloc(6 * phrase.length);
    let end = 0;
    for (const { text, isSpaced } of phrase) {
      if (isSpaced && end > 0) bytes[end++] = SPACE;
      const bits = this.ofWord(text) % 2 ** 30;
      for (let shift = 0; shift < 30; shift += 6) bytes[end++] = SYMBOLS.charCodeAt((bits >> shift) & 63);
    }
    return bytes.toString("latin1", 0, end);
  }

  rowOf({ name, server }: SourceName): sources.Source {
    const id = this.ofWord(`\n${JSON.stringify([name, server])}`);
    return { mission: this.mission, shelf: this.shelf, id, name, server };
  }

  /** What to write for a source, one transaction after another. The phrases come last, when all their words are there. */
  writesOf(index: SourceIndex): sources.Content[] {
    const sorted = (words: ReadonlySet<string>) =>
      Array.from(Float64Array.from(words, (word) => this.ofWord(word)).sort());
    const [own, echoed] = [sorted(index.own), sorted(index.echoed)];
    const [phrases = "", echoes = ""] = [index.phrases, index.echoes].map((some) =>
      some.map((phrase) => this.ofPhrase(phrase)).join("|"),
    );
    const count = Math.ceil(Math.max(own.length, echoed.length, 1) / WORDS_A_WRITE);
    const digest = sha256Hex(`${phrases}\n${echoes}`).slice(0, 32);
    return Array.from({ length: count }, (_, turn) => {
      const share = (hashes: number[]) => hashes.slice(turn * WORDS_A_WRITE, (turn + 1) * WORDS_A_WRITE);
      const isLast = turn === count - 1 && phrases !== "";
      return {
        own: share(own),
        echoed: share(echoed),
        phrases: isLast ? { digest, phrases, echoes } : undefined,
      };
    });
  }
}
