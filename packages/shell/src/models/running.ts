import { basename, dirname, join } from "node:path";
import { isObject } from "@sprag/core";
import type { Disk } from "../base/disk.js";
import type { Run } from "../base/run.js";
import { isKnown, UNKNOWN } from "../base/text.js";
import { manifestIn } from "./packages.js";

/** A word is a read if it names a file that exists, by itself after `=` or `@`, or before `:`, as in a mount. */
export function readIfFile({ acts, path }: Run, word: string): void {
  if (word.length > 1024) return;
  const value = word.replace(/^[^=@]*[=@]+/, "");
  for (const name of new Set([word, value, value.replace(/:.*/s, "")]))
    if (name !== "" && acts.disk.entry(path(name))) acts.read(path(name));
}

/** The program that a file is, if a package names it as one of its commands. */
export function programAt(disk: Disk, path: string): string | undefined {
  const real = isKnown(path) ? disk.real(path) : undefined;
  const folder = real && disk.folderWith("package.json", dirname(real));
  if (!folder) return undefined;
  const { name, bin } = manifestIn(disk, folder);
  const commands = isObject(bin) ? Object.entries(bin) : [[basename(String(name)), bin] as const];
  return commands.find(([, file]) => typeof file === "string" && join(folder, file) === real)?.[0];
}

export function shell(run: Run): string {
  const { args, acts, launch, path, stdin } = run;
  const [first, ...rest] = args.operands;
  if (args.has("-n --version")) return UNKNOWN;
  if (args.has("-c")) return launch.script(first ?? "", run, rest);
  if (first === undefined || first === "-" || first === "/dev/stdin" || args.has("-s"))
    return launch.script(stdin ?? "", { cwd: run.cwd, env: run.env }, ["sh", ...args.operands]);
  acts.add({ type: "process.run", params: { program: run.program, args: run.words.filter(isKnown) } });
  runFile(run, path(first), args.operands);
  return UNKNOWN;
}

/** A script that the command itself has written is followed too, since its text is at hand. */
export function runFile(run: Run, file: string, args: readonly string[]): void {
  const { acts, launch } = run;
  acts.read(file);
  acts.script(file.startsWith("/dev/") ? UNKNOWN : file);
  const text = acts.disk.entry(file)?.text;
  if (text !== undefined && !/^#!(?!.*sh\b)/.test(text)) launch.script(text, run, args);
  for (const word of args.slice(1)) readIfFile(run, word);
}

export function interpreter(run: Run): void {
  const { program, args, acts, launch, path, stdin, words } = run;
  const roles = args.values.map(({ role }) => role);
  if (roles.includes("command")) return;
  const operands = [...args.operands];
  for (const name of args.valuesOf("--run")) launch.command(["npm", "run", name, "--", ...operands], run);
  const script = roles.includes("code") ? undefined : operands.shift();
  if (script === undefined || script === "-") {
    if (stdin !== undefined && !roles.includes("code")) acts.code();
  } else {
    acts.read(path(script));
    acts.script(script.startsWith("/dev/") ? UNKNOWN : path(script));
    const named = programAt(acts.disk, path(script));
    if (named !== undefined && named !== program) launch.command([named, ...operands], run);
  }
  const [, suffix] = /^(?:perl|ruby)/.test(program)
    ? (words.map((word) => /^-[lanpw\d]*i(\S*)/.exec(word)).find(Boolean) ?? [])
    : [];
  for (const word of operands) {
    readIfFile(run, word);
    if (suffix !== undefined) acts.replace(path(word));
  }
}

export function make(run: Run): void {
  for (const file of run.args.valuesOf("-f --file").concat("Makefile")) run.acts.script(run.path(file));
}

/** Its words come from its input. Where that is not known, they are one unknown word. */
export function xargs(run: Run): void {
  const { args, launch, stdin, program, cwd, env } = run;
  const split = args.operands.indexOf(":::");
  const command = split < 0 ? args.operands : args.operands.slice(0, split);
  const isUsed = (mark: string) => program === "parallel" && command.some((word) => word.includes(mark));
  const mark =
    args.valuesOf("-I -J --replace")[0] ?? (args.has("-i --replace") || isUsed("{}") ? "{}" : undefined);
  const input =
    stdin === undefined || args.has("-a --arg-file -d --delimiter") || /["'\\]/.test(stdin) ? UNKNOWN : stdin;
  const items =
    split < 0
      ? input.split(mark !== undefined || args.has("-0 --null") ? "\n" : /\s+/).filter(Boolean)
      : args.operands.slice(split + 1);
  if (mark !== undefined)
    for (const item of items)
      launch.command(
        command.map((word) => word.split(mark).join(item)),
        { cwd, env },
      );
  else if (command.length > 0) {
    const size = Number(args.valuesOf("-n --max-args")[0]) || Math.max(1, items.length);
    for (let at = 0; at === 0 || at < items.length; at += size)
      launch.command([...command, ...items.slice(at, at + size)], { cwd, env });
  }
}

/** What `fd` finds is not worked out, so the command that it runs gets an unknown path. */
export function fd({ words, launch, cwd, env }: Run): void {
  const at = words.findIndex((word) => /^(?:-[HIu]*[xX]|--exec(?:-batch)?)$/.test(word));
  if (at < 0) return;
  const command = words.slice(at + 1).map((word) => word.replace(/\{[/.]*\}/g, UNKNOWN));
  launch.command(command.every(isKnown) ? [...command, UNKNOWN] : command, { cwd, env });
}

/** The subcommand is another program, which comes with this one. */
export function bundled(run: Run): string {
  const [name = ""] = run.commands;
  const words = run.words.slice(run.words.indexOf(name));
  return run.launch.command(words[1] === "--" ? words.toSpliced(1, 1) : words, run);
}
