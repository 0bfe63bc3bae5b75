/** Control, invisible and direction-changing characters. */
const UNSEEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

const escaped = (character: string) =>
  character
    .split("")
    .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .join("");

/** Text as one line that cannot move the cursor, hide a part of itself or pass for a line of Sprag's own. */
export function visible(text: string): string {
  return text.replace(UNSEEN, escaped);
}

/** Writes lines for a person. Each is made visible, since any may hold a model's text. */
export function print(...lines: readonly string[]): void {
  process.stdout.write(lines.map((line) => `${visible(line)}\n`).join(""));
}

/** Writes lines to standard error. */
export function warn(...lines: readonly string[]): void {
  process.stderr.write(lines.map((line) => `${visible(line)}\n`).join(""));
}

/** Writes one line of JSON. Its escapes are JSON's own, so it parses to the same value. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value));
}
