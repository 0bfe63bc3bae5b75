import { basename } from "node:path";
import { clip } from "@sprag/core";
import { MAX_TEXT } from "./base/acts.js";
import { Arguments, roleAt } from "./base/arguments.js";
import { pathFrom } from "./base/disk.js";
import type { Program, Programs, Role } from "./base/program.js";
import type { Launcher, Run, Start } from "./base/run.js";
import { isKnown, shown, UNKNOWN } from "./base/text.js";
import { request } from "./models/network.js";
import { programAt, readIfFile, runFile } from "./models/running.js";
import { MODELS } from "./models/table.js";
import { lookUp, merged } from "./programs/table.js";

/** Adds the acts of one program's run, by what the tables say of it. It gives what the program would print. */
export function runProgram(
  tables: readonly Programs[],
  launch: Launcher,
  [first = "", ...words]: readonly string[],
  start: Start,
): string {
  const { acts } = launch;
  if (!isKnown(basename(first))) {
    acts.code();
    return UNKNOWN;
  }
  const file =
    first.includes("/") && !/^@[\w-]+\/[^/]+$/.test(first) ? pathFrom(start.cwd, first) : undefined;
  // A package runner takes `name@version`, whose scope names it if it is `cli`. macOS finds a program in any letter case.
  const bare = first.replace(/(?<=[^/])(?:@[^/]*|\.exe)$/s, "");
  const name = (file && programAt(acts.disk, file)) ?? (/^@[\w-]+\/cli$/.test(bare) ? bare : basename(bare));
  const known = lookUp(tables, name) ?? lookUp(tables, name.toLowerCase());
  const { program, args, commands } = parse(known ?? {}, words);
  const cwd = args.values.reduce(
    (folder, { role, value }) => (role === "cwd" ? pathFrom(folder, value) : folder),
    start.cwd,
  );
  const run: Run = {
    stdin: start.stdin,
    env: start.env,
    cwd,
    program: name,
    commands,
    words,
    args,
    acts,
    launch,
    path: (word) => pathFrom(cwd, word),
  };

  addEffect(run, program.effect ?? "process.run");
  if (file !== undefined && (!known || acts.disk.isChanged(file))) runFile(run, file, [first]);
  else if (file !== undefined) acts.script(file);
  if (
    !commands.every(isKnown) ||
    args.valuesOf("-c").some((setting) => name === "git" && setting.startsWith("alias."))
  )
    acts.code();

  for (const { role = "word", value } of args.values) {
    if (role === "command") launch.command([value, ...args.operands.splice(0)], run);
    else if (role !== "word" || program.operands !== "text") useWord(run, role, value);
  }
  if (program.model !== undefined) return MODELS[program.model]?.(run) ?? UNKNOWN;
  for (const [index, word] of args.operands.entries()) {
    const role = roleAt(program, index);
    if (role === "command") return wrapped(run, args.operands.slice(index));
    if (role === "line") return launch.script(args.operands.slice(index).join(" "), run);
    useWord(run, role, word);
  }
  // Many programs run whatever follows `--`.
  const after = args.operands.slice(args.dashesAt ?? args.operands.length);
  if (!known && after[0] !== undefined && lookUp(tables, after[0])) launch.command(after, run);
  return UNKNOWN;
}

/** Finds the subcommand that some words name, and what its options change. */
function parse(
  given: Program,
  words: readonly string[],
): { program: Program; args: Arguments; commands: string[] } {
  const args = new Arguments();
  const commands: string[] = [];
  let program = given;
  let rest = words;
  while (program.commands) {
    const { commands: table, anywhere, options, with: changes } = program;
    const isNamed = (word: string) => lookUp([table], word) !== undefined;
    // A word after an option that is not known may be that option's value, and `+nightly` is an option.
    const [name, ...after] = args.take(
      rest,
      program,
      (word, mayBeValue) =>
        isNamed(word) || !isKnown(word) || !(anywhere || mayBeValue || word.startsWith("+")),
    );
    rest = after;
    if (name === undefined) break;
    commands.push(name);
    const inner = isKnown(name) || table["*"] ? lookUp([table], name) : undefined;
    if (inner) args.operands.length = 0;
    else args.operands.push(name);
    args.dashesAt = undefined;
    program = inner ? merged({ options, with: changes }, inner) : { ...program, commands: undefined };
  }
  args.take(rest, program);
  for (const [options, change] of Object.entries(program.with ?? {}))
    if (args.has(options)) program = { ...program, ...change };
  return { program, args, commands };
}

function addEffect(
  { program, words, commands, args, acts, cwd }: Run,
  effect: NonNullable<Program["effect"]>,
): void {
  if (effect === "none") return;
  if (effect === "code.run") acts.code();
  else if (effect === "git.discard")
    acts.discard(commands[0] === "reset" ? "changes" : (commands[0] ?? program), cwd, args.operands);
  else if (effect === "net.request")
    acts.add({
      type: effect,
      params: { url: clip(shown(args.operands.find((word) => /[./:]/.test(word)) ?? ""), MAX_TEXT) },
    });
  else acts.started(effect, program, words);
}

/** A wrapper such as `env` or `sudo` takes assignments before its command. */
function wrapped(run: Run, words: readonly string[]): string {
  const env = { ...run.env };
  const at = words.findIndex((word) => {
    const [, name, value = ""] = /^(\w+)=(.*)/s.exec(word) ?? [];
    if (name !== undefined) env[name] = value;
    return name === undefined && word !== "-";
  });
  if (words[at] === "-c") return run.launch.script(words[at + 1] ?? "", run);
  return at < 0 ? UNKNOWN : run.launch.command(words.slice(at), { cwd: run.cwd, stdin: run.stdin, env });
}

function useWord(run: Run, role: Role, word: string): void {
  const { acts, launch } = run;
  const path = run.path(word);
  if (role === "code") acts.code();
  else if (role === "shell") launch.script(word, run);
  else if (word === "-" || word === "") return;
  else if (role === "word") readIfFile(run, word);
  else if (role === "read" || role === "readAll") acts.read(path, role === "readAll");
  else if (role === "write" || role === "writeAll") acts.write(path, { whole: role === "writeAll" });
  else if (role === "delete" || role === "unlink") acts.delete(path, role === "delete");
  else if (role === "list" || role === "mkdir") acts[role](path);
  else if (role === "url") request(run, word);
  else if (role === "script") runFile(run, path, [word]);
  else if (role === "upload") {
    const [, file] = /^(?:[\w-]*=?@|[\w-]+=<)([^;]+)/.exec(word) ?? [];
    if (file !== undefined && file !== "-") acts.read(run.path(file));
  }
}
