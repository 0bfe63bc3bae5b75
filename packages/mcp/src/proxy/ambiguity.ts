import { clip } from "@sprag/core";

const TOKEN = /["{}]|-?\d[\d.eE+-]*/g;
const COLON = /\s*:/y;

/** What two parsers could read differently in a text that `JSON.parse` has accepted. */
export function ambiguityIn(text: string): string | undefined {
  const open: Set<string>[] = [];
  TOKEN.lastIndex = 0;
  for (let match = TOKEN.exec(text); match; match = TOKEN.exec(text)) {
    const [token] = match;
    if (token === "{") open.push(new Set());
    else if (token === "}") open.pop();
    else if (token === '"') {
      const end = endOfString(text, match.index);
      TOKEN.lastIndex = end;
      COLON.lastIndex = end;
      if (!COLON.test(text)) continue;
      const key: string = JSON.parse(text.slice(match.index, end));
      if (open.at(-1)?.has(key)) return `has the key ${JSON.stringify(clip(key, 100))} twice. Give it once.`;
      open.at(-1)?.add(key);
    } else if (!survives(token)) {
      return `has the number ${clip(token, 100)}, which would be rounded. Send it as a string.`;
    }
  }
  return undefined;
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
  return at + 1;
}

/** A long whole number is usually an id, and rounding it would name something else. */
function survives(token: string): boolean {
  const value = Number(token);
  return Number.isFinite(value) && (/[.eE]/.test(token) || value === 0 || String(value) === token);
}
