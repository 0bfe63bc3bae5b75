// Cuts a text into words, in the same way for a source and for a value. A word is a token, or several that are written
// as one piece: an address, a URL, a path, a number or an account number. Any other mark is a word by itself.

const TOKEN = String.raw`[\p{L}\p{N}\p{M}_]`;
const JOINER = String.raw`[.@/\\+'%~&:=?#!$^-]`;
const END = `(?!${JOINER}{0,3}${TOKEN})`;

/** Quotes, dashes and the punctuation of scripts without spaces end a URL, as they do for a reader. */
const IN_URL = String.raw`[^\s<>"\x60()[\]{}|\\«»–—‘’“”…、。「」『』！（），：；？]`;
/** The `[0]=` of a query. */
const SUBSCRIPT = String.raw`(?:\[[\w.-]{0,64}\]){1,8}=`;
const AN_URL = String.raw`[a-z][a-z\d+.-]{0,30}://(?:${IN_URL}|\([^\s()]*\)|${SUBSCRIPT})+(?<![.,;:!?'*])`;
const AN_IBAN = String.raw`[a-z]{2}\d{2}(?: [a-z]{4})?(?: (?=[a-z]{0,3}\d)[a-z\d]{4}){2,7}(?: \d[a-z\d]{0,2})?`;
const SPACED_DIGITS = String.raw`(?:[a-z]{2}\d{2} (?:[a-z]{4} )?|\+)?(?=(?:\d ?){6})\d{1,20}(?: \d{1,20}){1,11}`;
const BANK_AND_DIGITS = String.raw`[a-z]{2}\d{2} (?:[a-z]{4} )?\d{8,30}`;
const ACCOUNT = `${AN_IBAN}|${SPACED_DIGITS}|${BANK_AND_DIGITS}`;
const THOUSANDS = String.raw`(?<!\d,)-?[1-9]\d{0,2}(?:,\d{3}){1,6}(?:\.\d+)?(?!,\d)`;
/** The `to` of `to:ana@example.com`. */
const LABEL = String.raw`(?<![:=])[\p{L}_]{1,32}(?=[:=])`;
const JOINED = String.raw`(?:[/\\~.]{1,64}|[+-]{1,2})?${TOKEN}+(?:(?!'s\b(?![@.]\w))${JOINER}+${TOKEN}+)*/?`;

const WORD = new RegExp(
  String.raw`(\s*)(?:(${AN_URL})|(${ACCOUNT}|${THOUSANDS})${END}|${LABEL}|${JOINED}|\S)`,
  "uy",
);
const TOKENS = new RegExp(`${TOKEN}+`, "gu");
const NUMBER = /^-?(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?$/;

export interface Word {
  /** The same for every spelling of it. */
  readonly text: string;
  /** As it was written, in lower case. */
  readonly written: string;
  /** White space stands before it. */
  readonly isSpaced: boolean;
}

export function wordsInText(text: string): Word[] {
  const folded = text
    .trim()
    .normalize("NFC")
    .toLowerCase()
    .replace(/[\u00a0\u202f]/g, " ");
  // A text of megabytes has millions of words, and few different ones.
  const known = new Map<string, Word>();
  const words: Word[] = [];
  WORD.lastIndex = 0;
  for (let match = WORD.exec(folded); match; match = WORD.exec(folded)) {
    const word = known.get(match[0]) ?? wordOf(match);
    known.set(match[0], word);
    words.push(word);
  }
  return words;
}

function wordOf([whole, space = "", url, grouped]: RegExpExecArray): Word {
  const written = whole.slice(space.length);
  const text = url ? plainUrl(url) : plainWord(grouped ? written.replace(/[ ,]/g, "") : written);
  return { text, written, isSpaced: space !== "" };
}

export function tokensIn(text: string): string[] {
  return text.match(TOKENS) ?? [];
}

/** 12.50 is 12.5, and an address has its domain in ASCII, as `field.email` gives it. */
function plainWord(word: string): string {
  if (NUMBER.test(word)) {
    const end = word.includes(".") ? [...word].findLastIndex((digit) => digit !== "0") + 1 : word.length;
    return word.slice(0, end).replace(/\.$/, "");
  }
  const [, local, domain] = /^([^@]+)@((?=.*[^ -~])[^@/?#\\%:]+)$/.exec(word) ?? [];
  const host = domain && urlOf(`http://${domain}`)?.host;
  return host ? `${local}@${host}` : word;
}

function urlOf(text: string): URL | undefined {
  if (!URL.canParse(text)) return undefined;
  const url = new URL(text);
  if (url.hostname.endsWith(".")) url.hostname = url.hostname.slice(0, -1);
  return url;
}

/** As `field.url` gives it, but with its fragment. */
function plainUrl(text: string): string {
  return (urlOf(text)?.href ?? text).replace(/%[0-9a-f]{2}/gi, unescaped).toLowerCase();
}

function unescaped(escaped: string): string {
  const character = String.fromCharCode(Number.parseInt(escaped.slice(1), 16));
  return /[\w.~-]/.test(character) ? character : escaped;
}

/** The host and port of a URL, with or without its scheme. One that parsers might read differently has none. */
export function hostIn(text: string): string | undefined {
  if (/[\s\\]/.test(text)) return undefined;
  const isBare = /^[\p{L}\p{N}-]+\.[\p{L}\p{N}.-]*\p{L}(?::\d+)?(?:\/|$)/u.test(text.slice(0, 300));
  const url = isBare ? urlOf(`https://${text}`) : text.includes("://") ? urlOf(text) : undefined;
  return url?.host && !url.username && !url.password ? url.host.toLowerCase() : undefined;
}

/** Stands for any URL on a host. No word has a space. */
export const onHost = (host: string): string => ` ${host}`;

/** What else a source vouches for with a word. The digits of a number do not count one by one. */
export function alsoIn({ text, written }: Word): string[] {
  if (NUMBER.test(written)) return text.startsWith("-") && !text.includes(".") ? [text.slice(1)] : [];
  const tokens = tokensIn(written);
  if (tokens[0] === text) return [];
  const host = hostIn(text);
  const shorter = text.includes("://") ? text.split("#", 1)[0] : text.replace(/^\+|\/$/g, "");
  return [...tokens, shorter || text, ...(host ? [onHost(host)] : []), ...ibanBefore(written)];
}

/** An amount may follow an IBAN as if it were its last group. The check digits show where the IBAN ends. */
function ibanBefore(written: string): string[] {
  const groups = written.split(" ");
  const shorter = groups.slice(0, -1).join("");
  return isIban(shorter) && !isIban(groups.join("")) ? [shorter] : [];
}

function isIban(text: string): boolean {
  if (!/^[a-z]{2}\d{2}[a-z\d]{11,30}$/.test(text)) return false;
  const digits = [...text.slice(4), ...text.slice(0, 4)].map((symbol) => Number.parseInt(symbol, 36));
  return BigInt(digits.join("")) % 97n === 1n;
}
