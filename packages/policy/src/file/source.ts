import { createReadStream } from "node:fs";
import { buffer } from "node:stream/consumers";
import {
  clip,
  errorText,
  formatPath,
  freezeJson,
  isJsonObject,
  type JsonObject,
  type JsonPath,
  SpragError,
} from "@sprag/core";
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  visit,
} from "yaml";
import { foreignSyntax, MAX_ALIAS_USES, misreadings } from "./misreadings.js";

const MAX_BYTES = 1024 * 1024;

const START_LENGTH = 16 * 1024;

const MAX_SHOWN = 50;
/** Each search for a place walks the file. */
export const MAX_LOCATED = 1000;
const REWORDED: Readonly<Record<string, string>> = {
  MULTIPLE_DOCS: "It has more than one document",
  BAD_ALIAS: 'A value that starts with "*" or "&" must be in quotes',
  RESOURCE_EXHAUSTION: "It is nested too deeply",
};

/** A mistake or a warning, at its place in a file. Lines and columns count from 1. */
export interface Finding {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  readonly message: string;
}

/** Something wrong with a value. `message` continues a sentence that starts with the path. */
export interface Flaw {
  readonly path: JsonPath;
  readonly message: string;
  /** The key of that value to point at, or the place in its text. */
  readonly at?: string | number;
}

/** A file that was read, and has mistakes. */
export class Mistakes extends Error {
  readonly findings: readonly Finding[];

  constructor(findings: readonly Finding[]) {
    const sorted = findings.toSorted((left, right) => left.line - right.line || left.column - right.column);
    const more = sorted.length > MAX_SHOWN ? ["… and more."] : [];
    super([...sorted.slice(0, MAX_SHOWN).map(formatFinding), ...more].join("\n"));
    this.findings = sorted;
  }
}

/** `file:line:column: message`, as editors and CI logs link it. */
export function formatFinding({ file, line, column, message }: Finding): string {
  return `${file}:${line}:${column}: ${message}`;
}

/** Runs `work`, and throws a file's mistakes as the error that callers know. */
export async function refusingMistakes<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof Mistakes ? new SpragError("invalid_policy", error.message) : error;
  }
}

/**
 * `sureFlaws` finds what is wrong with the start of a file whatever follows it.
 *
 * @throws SpragError `invalid_policy` if the file cannot be read, or else Mistakes.
 */
export async function readSource(file: string, sureFlaws?: (start: JsonObject) => Flaw[]): Promise<Source> {
  let bytes: Buffer;
  try {
    // One byte past the limit is enough to refuse, however long the file is.
    bytes = await buffer(createReadStream(file, { end: MAX_BYTES }));
  } catch (cause) {
    throw new SpragError("invalid_policy", `${file} cannot be read: ${errorText(cause)}`, { cause });
  }
  const refuse = (message: string) => new Mistakes([{ file, line: 1, column: 1, message }]);
  if (bytes.length > MAX_BYTES) throw refuse("The file is larger than the limit of 1 MiB.");
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
  // Parsing a file of the largest size takes most of a second, so one whose start fills a report is refused for that.
  const start = sureFlaws && text.length > 4 * START_LENGTH ? startOfFile(file, text) : undefined;
  // The last flaw may be a key that was cut in two.
  const flaws = (start && sureFlaws?.(start.data).slice(0, -1)) ?? [];
  if (start && flaws.length > MAX_SHOWN) throw start.mistakes(flaws);
  return new Source(file, text);
}

function startOfFile(file: string, text: string): Source | undefined {
  try {
    const end = Math.max(text.lastIndexOf("\n", START_LENGTH), text.lastIndexOf(",", START_LENGTH), 0);
    return new Source(file, text.slice(0, end), { isCut: true });
  } catch (error) {
    // The cut may be the cause. If it is not, the whole file is refused for the same mistake.
    if (error instanceof Mistakes) return undefined;
    throw error;
  }
}

/** A YAML or JSON file's data, and the way back from a value to its place. */
export class Source {
  readonly data: JsonObject;
  readonly #lines = new LineCounter();
  readonly #document: Document;

  /** @throws Mistakes */
  constructor(
    readonly file: string,
    private readonly text: string,
    { isCut = false } = {},
  ) {
    this.#document = parseDocument(text, {
      lineCounter: this.#lines,
      prettyErrors: false,
      schema: "core",
      merge: true,
      stringKeys: true,
      // The library's check is quadratic, and does not name the key.
      uniqueKeys: false,
    });
    // Decoding gives U+FFFD for bytes that are not UTF-8, and UTF-16 has a NUL beside each ASCII letter.
    const garbled = text.search(/[\uFFFD\0]/);
    if (garbled >= 0) throw this.#refusal(garbled, "The file is not UTF-8 text. Save it as UTF-8.");
    const [error] = this.#document.errors;
    if (error && !isCut) {
      const problem = foreignSyntax(text) ?? REWORDED[error.code] ?? error.message;
      throw this.#refusal(error.pos[0], `The file is not valid YAML or JSON: ${clip(problem, 300)}.`);
    }
    const doubts = misreadings(this.#document, text);
    if (doubts.length > 0)
      throw new Mistakes(
        doubts.slice(0, MAX_LOCATED).map(({ offset, message }) => this.#at(offset, message)),
      );
    this.data = this.#expanded();
  }

  /** A flaw at its value or, where that is missing, at the nearest one above. */
  locate({ path, message, at }: Flaw): Finding {
    let node: unknown = this.#document.contents;
    let offset = startOf(node) ?? 0;
    for (const step of typeof at === "string" ? [...path, at] : path) {
      const parent = isAlias(node) ? node.resolve(this.#document) : node;
      const pair = isMap(parent)
        ? parent.items.find(({ key }) => isScalar(key) && key.value === step)
        : undefined;
      node = isSeq(parent) ? parent.items[Number(step)] : pair?.value;
      const onValue = isScalar(node) && node.value !== null && typeof at !== "string";
      offset = startOf(onValue ? node : (pair?.key ?? node)) ?? offset;
    }
    if (typeof at === "number" && isScalar(node)) {
      // Escapes and folded lines move the text, and the value's start must then do.
      const written = this.text.slice(offset, node.range?.[1]).indexOf(String(node.value));
      if (written >= 0) offset += written + at;
    }
    return this.#at(offset, `${formatPath(path) || "The file"} ${message}`);
  }

  mistakes(flaws: readonly Flaw[]): Mistakes {
    return new Mistakes(flaws.slice(0, MAX_LOCATED).map((flaw) => this.locate(flaw)));
  }

  #expanded(): JsonObject {
    let data: ReturnType<typeof freezeJson>;
    try {
      data = freezeJson(this.#document.toJS({ maxAliasCount: MAX_ALIAS_USES }));
    } catch (error) {
      let alias: Node | undefined;
      visit(this.#document, {
        Alias(_, node) {
          alias = node;
        },
      });
      const runaway = error instanceof ReferenceError && error.message.startsWith("Excessive");
      throw runaway
        ? this.#refusal(startOf(alias) ?? 0, `The file's aliases expand more than ${MAX_ALIAS_USES} times.`)
        : this.#refusal(0, `The file cannot be used: ${clip(errorText(error), 300)}`);
    }
    if (data === null || (isJsonObject(data) && Object.keys(data).length === 0))
      throw this.#refusal(0, "The file is empty. There is no fallback: write the policy that you mean.");
    if (!isJsonObject(data))
      throw this.#refusal(0, "The file must hold keys and values, such as `default: ask`.");
    return data;
  }

  #at(offset: number, message: string): Finding {
    const { line, col } = this.#lines.linePos(offset);
    return { file: this.file, line, column: col, message };
  }

  #refusal(offset: number, message: string): Mistakes {
    return new Mistakes([this.#at(offset, message)]);
  }
}

function startOf(node: unknown): number | undefined {
  return isNode(node) ? node.range?.[0] : undefined;
}
