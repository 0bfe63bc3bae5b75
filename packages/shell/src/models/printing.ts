import { basename, dirname } from "node:path";
import type { Run } from "../base/run.js";
import { isKnown, UNKNOWN } from "../base/text.js";

// What these programs print often becomes a path, or the input of a shell.

const withEscapes = (text: string) =>
  text.replace(/\\(.)/gs, (_, letter) => ({ n: "\n", t: "\t", "\\": "\\" })[letter as string] ?? UNKNOWN);

function printf([format = "", ...values]: readonly string[]): string {
  let printed = "";
  for (let left = -1; left !== 0 && left !== values.length; ) {
    left = values.length;
    printed += withEscapes(format).replace(/%(.)/gs, (_, kind) =>
      kind === "%" ? "%" : kind === "s" ? (values.shift() ?? "") : UNKNOWN,
    );
    if (values.length === 0) break;
  }
  return printed;
}

export function print({ program, words, args, cwd, acts, path }: Run): string {
  const [first = UNKNOWN, second] = args.operands;
  switch (program) {
    case "echo": {
      const options = /^-[neE]+$/.test(words[0] ?? "") ? (words[0] ?? "") : "";
      const text = words.slice(options === "" ? 0 : 1).join(" ");
      return (options.includes("e") ? withEscapes(text) : text) + (options.includes("n") ? "" : "\n");
    }
    case "printf":
      return words.length * (words[0]?.length ?? 0) > 1e6 ? UNKNOWN : printf(words);
    case "pwd":
      return `${args.has("-P") ? acts.disk.real(cwd) : cwd}\n`;
    case "date":
      // The time is in many a file's name, and no rule turns on it.
      return /^\+(?:%[YymdHMSsFTN]|[\w.-])+$/.test(first) ? "*\n" : UNKNOWN;
    case "dirname":
      return isKnown(first) ? `${dirname(first)}\n` : UNKNOWN;
    case "basename":
      return isKnown(first) && !args.has("-s -a") ? `${basename(first, second)}\n` : UNKNOWN;
    case "realpath":
      return isKnown(first) && words.length === 1 ? `${acts.disk.real(path(first))}\n` : UNKNOWN;
    default:
      return `/usr/bin/${first}\n`;
  }
}

export function seq({ words }: Run): string {
  const [, first = "1", last] = /^(?:(\d{1,3}) )?(\d{1,3})$/.exec(words.join(" ")) ?? [];
  if (last === undefined) return UNKNOWN;
  const length = Number(last) - Number(first) + 1;
  return Array.from({ length }, (_, step) => `${Number(first) + step}\n`).join("");
}

export function cat({ args, acts, path, stdin, words }: Run): string {
  const texts = (args.operands.length > 0 ? args.operands : ["-"]).map((word) => {
    if (word === "-") return stdin ?? UNKNOWN;
    acts.read(path(word));
    return acts.disk.entry(path(word))?.text ?? UNKNOWN;
  });
  return words.length === args.operands.length ? texts.join("") : UNKNOWN;
}

export function mktemp({ args, acts, env, path }: Run): string {
  const [template] = args.operands;
  const isHere = template !== undefined && !args.has("-t -p --tmpdir");
  const made = path(
    isHere
      ? template
      : `${args.valuesOf("-p --tmpdir")[0] ?? (env.TMPDIR || "/tmp")}/${template ?? "tmp.XXXXXXXXXX"}`,
  );
  if (args.has("-d --directory")) acts.mkdir(made);
  else acts.write(made);
  return `${made}\n`;
}

export function test({ words, acts, path }: Run): void {
  for (const [index, word] of words.entries())
    if (/^-[edfsrwxLh]$/.test(word)) acts.list(path(words[index + 1] ?? ""));
}
