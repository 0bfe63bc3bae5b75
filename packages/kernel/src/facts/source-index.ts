import { bytesOf, isJsonArray, isJsonObject, type Json, MAX_JSON_BYTES } from "@sprag/core";
import { alsoIn, hostIn, onHost, tokensIn, type Word, wordsInText } from "./words.js";

/** Words that must appear in this order, as one piece. */
export type Phrase = readonly Pick<Word, "text" | "isSpaced">[];

/** What a source can vouch for. */
export interface SourceIndex {
  /** The words that it supplied itself. */
  readonly own: ReadonlySet<string>;
  /** The words that it may only have echoed. Each counts only within a longer phrase. */
  readonly echoed: ReadonlySet<string>;
  /** Its texts of several words. */
  readonly phrases: readonly Phrase[];
  /** The parts of those that it may only have echoed. */
  readonly echoes: readonly Phrase[];
}

export const MAX_SOURCE_BYTES: number = MAX_JSON_BYTES;
/** How deep JSON may lie inside the strings of JSON, and still have its escapes read. */
const MAX_NESTING = 4;
const JSON_LITERAL = /"[^"\\]*(?:\\.[^"\\]*)*"|[^\s"{}[\],:]+/g;

/** The index of a source's content, or nothing for one that is too large. */
export function indexSource(content: Json, args: Json | undefined): SourceIndex | undefined {
  const leaves = [...leavesOf(content)];
  if (leaves.reduce((bytes, leaf) => bytes + bytesOf(leaf), 0) > MAX_SOURCE_BYTES) return undefined;
  const isEcho = echoTest(args);
  const [own, echoed] = [new Set<string>(), new Set<string>()];
  const phrases: Phrase[] = [];
  const echoes: Phrase[] = [];
  const known = new Map<string, boolean>();
  /** Files a word that is new, and says whether it is an echo. */
  function add(word: Word): boolean {
    const isEchoed = isEcho(word.text) || isEcho(word.written);
    known.set(word.written, isEchoed);
    if (isEchoed) echoed.add(word.text);
    else for (const text of [word.text, ...alsoIn(word)]) if (!isEcho(text)) own.add(text);
    return isEchoed;
  }

  for (const text of new Set(leaves.flatMap((leaf) => textsIn(leaf)))) {
    const words = wordsInText(text);
    let run: Word[] = [];
    for (const word of words) {
      if (!(known.get(word.written) ?? add(word))) run = run.length > 0 ? [] : run;
      else if (run.push(word) === 2) echoes.push(run);
    }
    if (words.length > 1) phrases.push(words);
  }
  return { own, echoed, phrases, echoes };
}

/** The ways in which a value may have appeared. Any one of them will do. */
export function phrasesOf(value: string, compare: "value" | "host" = "value"): Phrase[] {
  const single = (text: string) => [{ text, isSpaced: false }];
  const host = compare === "host" ? hostIn(value) : undefined;
  if (host) return [single(onHost(host))];
  const words = wordsInText(value);
  const joined = value.replace(/\s/g, "").toLowerCase();
  const digits = joined.replace(/\D/g, "").length;
  const isAccount =
    words.length > 1 && /^\+?[a-z\d]+$/.test(joined) && digits >= Math.max(6, joined.length / 2);
  return isAccount ? [words, single(joined)] : [words];
}

/** Every key and every value. */
function* leavesOf(value: Json): Generator<string> {
  if (isJsonArray(value)) for (const item of value) yield* leavesOf(item);
  else if (isJsonObject(value))
    for (const [key, item] of Object.entries(value)) {
      yield key;
      yield* leavesOf(item);
    }
  else if (value !== null) yield String(value);
}

/** A text that is JSON gives its keys and values. They are cut out of the text, since parsing would round a long number. */
function textsIn(text: string, depth = 0): string[] {
  if (depth === MAX_NESTING || !isJsonText(text)) return [text];
  return (text.match(JSON_LITERAL) ?? []).flatMap((literal) =>
    literal.startsWith('"') ? textsIn(JSON.parse(literal), depth + 1) : literal,
  );
}

function isJsonText(text: string): boolean {
  if (!/^\s*[[{"]/.test(text)) return false;
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** A tool may add these to an address that it was given. */
const OF_ANY_URL = ["http", "https", "www"];

/** Whether a tool could have made a word from its arguments alone, by cutting, joining or respelling them. */
function echoTest(args: Json | undefined): (word: string) => boolean {
  const given = new Set<string>();
  for (const text of [...new Set(leavesOf(args ?? null))].flatMap((leaf) => textsIn(leaf))) {
    for (const spelling of new Set([text, percentDecoded(text)])) {
      const words = wordsInText(spelling);
      for (const whole of [spelling.toLowerCase(), ...words.flatMap((word) => [word.text, word.written])]) {
        const tokens = tokensIn(whole);
        for (const token of tokens) given.add(token);
        given.add(tokens.join(""));
      }
    }
  }
  if (given.size === 0) return () => false;
  return (word) => {
    const tokens = tokensIn(word);
    return (
      given.has(tokens.join("")) || tokens.every((token) => given.has(token) || OF_ANY_URL.includes(token))
    );
  };
}

function percentDecoded(text: string): string {
  return text.includes("%")
    ? (new URLSearchParams(`t=${text.replaceAll("&", "%26")}`).get("t") ?? text)
    : text;
}
