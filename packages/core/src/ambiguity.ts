const COLON = /\s*:/y;

/** A key that one object has twice, or a number that would be rounded. */
interface Ambiguity {
  readonly kind: "key" | "number";
  readonly text: string;
}

/** What two parsers could read differently in a text that `JSON.parse` has accepted. */
export function* ambiguitiesIn(text: string): Generator<Ambiguity, undefined> {
  const open: Set<string>[] = [];
  const tokens = /["{}]|-?\d[\d.eE+-]*/g;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const [token] = match;
    if (token === "{") open.push(new Set());
    else if (token === "}") open.pop();
    else if (token === '"') {
      const end = endOfString(text, match.index);
      tokens.lastIndex = end;
      COLON.lastIndex = end;
      if (!COLON.test(text)) continue;
      const key: string = JSON.parse(text.slice(match.index, end));
      if (open.at(-1)?.has(key)) yield { kind: "key", text: key };
      open.at(-1)?.add(key);
    } else if (!survives(token)) yield { kind: "number", text: token };
  }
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
