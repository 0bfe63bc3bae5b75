import type { Run } from "../base/run.js";
import { isKnown } from "../base/text.js";

const MAX_SCRIPT = 20_000;

/** One piece of a sed script. It captures a command that names a file or runs a program, with the rest of its line. */
const SED_PIECE = new RegExp(
  [
    String.raw`[sy]([^\\\n])(?:\\.|(?!\1)[^\\])*\1(?:\\.|(?!\1)[^\\])*\1[gpiImM\d]*`,
    String.raw`\/(?:\\.|[^\\/])*\/[IM]*|\\(.)(?:\\.|(?!\2)[^\\])*\2`,
    String.raw`[aic#](?:\\.|[^\\\n])*|[:btT][^;\n]*`,
    String.raw`([wWrRe]) *([^\n]*)`,
    String.raw`[\s\d,$!~+;{}=dDgGhHlnNpPqQxzF]`,
  ].join("|"),
  "gsy",
);

export function sed(run: Run): void {
  const { args, acts, path, words } = run;
  const at = words.findIndex((word) => /^-[nEersuz]*[iI]|^--in-p/.test(word) && !/^-[nErsuz]*e/.test(word));
  const operands = [...args.operands];
  let suffix = /^(?:--[\w-]+=?|-\w*?[iI])(.*)/s.exec(words[at] ?? "")?.[1] ?? "";
  // BSD's sed takes the suffix as a word of its own.
  if (at >= 0 && suffix === "" && /^(?:\.\w+)?$/.test(words[at + 1] ?? "-")) suffix = operands.shift() ?? "";
  // In `-ie` and `-i.safe`, the letters after the i are its suffix.
  const given = args.valuesOf("-e --expression");
  if (/^[^e]*e$/.test(suffix) && words[at]?.endsWith(suffix) && given[0] === words[at + 1])
    operands.unshift(...given.splice(0, 1));
  const scripts =
    given.length > 0 || (args.valuesOf("-f --file").length > 0 && !suffix.includes("f"))
      ? given
      : operands.splice(0, 1);
  for (const script of scripts) sedScript(run, script);
  for (const file of operands.filter((name) => name !== "-").map(path)) {
    acts.read(file);
    if (at >= 0) acts.replace(file);
    if (suffix !== "") acts.write(file + suffix);
  }
}

function sedScript({ acts, path }: Run, script: string): void {
  let understood = 0;
  for (const [piece, , , command, rest = ""] of script.length > MAX_SCRIPT
    ? []
    : script.matchAll(SED_PIECE)) {
    understood += piece.length;
    if (command === "e") acts.code();
    else if (command?.toLowerCase() === "r") acts.read(path(rest));
    else if (command) acts.write(path(rest));
  }
  if (understood < script.length) acts.code();
}

/** What lets an awk program reach beyond its input and output. */
const AWK_REACHES = /\bsystem\b|\bgetline\b|\bprintf?\b[^;}\n]{0,500}[>|]/;

/** Where an awk program prints to a file or reads from one, and spells out its name. */
const AWK_FILE = /\b(printf?|getline)\b[^;}\n<>]{0,500}(?:>>?|<) *"([^"\\]+)" *(?=[;})\n]|$)/g;

export function awk({ args, acts, path }: Run): void {
  const operands = [...args.operands];
  const program = args.has("-f --file") ? "" : (operands.shift() ?? "");
  if (
    !isKnown(program) ||
    program.length > MAX_SCRIPT ||
    AWK_REACHES.test(program.replace(/"(?:\\.|[^"\\])*"/g, '""'))
  )
    acts.code();
  for (const [, verb, file = ""] of program.slice(0, MAX_SCRIPT).matchAll(AWK_FILE))
    acts[verb === "getline" ? "read" : "write"](path(file));
  for (const file of operands.filter((word) => !/^\w+=|^-$/.test(word))) {
    acts.read(path(file));
    if (args.valuesOf("-i").includes("inplace")) acts.replace(path(file));
  }
}
