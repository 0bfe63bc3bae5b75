import { basename } from "node:path";
import {
  forEachChild,
  type ParameterExpansionPart,
  type ParsedScript,
  parse,
  type SyntaxNode,
  type Word,
  type WordPart,
} from "unbash";
import type { Disk } from "./base/disk.js";
import { pathFrom } from "./base/disk.js";
import { escaped, hasWildcard, matcher, unescaped } from "./base/pattern.js";
import { isKnown, TooMuch, UNKNOWN } from "./base/text.js";
import type { State } from "./state.js";

const MAX_LENGTH = 1024 * 1024;
const MAX_TRIMMED = 1024;
const MAX_SEQUENCE = 1000;

/** What expanding a word needs of the shell. */
export interface Surroundings {
  readonly disk: Disk;
  /** Follows a command that a word holds, and gives what it would print. */
  substitute(script: ParsedScript | undefined, state: State): string;
  /** Counts a step against the command's limit. */
  step(): void;
  /** Counts a level against the limit of nesting, which is below the depth at which the parser stops looking. */
  deeper<T>(work: () => T): T;
}

/** Expands words as Bash does, in one state. */
export class Words {
  constructor(
    private readonly shell: Surroundings,
    private readonly state: State,
  ) {}

  /** The arguments that a word becomes: braces, then variables and substitutions, splitting, and globs. */
  fields(word: Word): string[] {
    const braces = word.parts?.find((part) => part.type === "BraceExpansion");
    const choices = braces && choicesIn(braces.text);
    if (!braces || !choices) return this.#patterns(word, true).flatMap((pattern) => this.#glob(pattern));
    const [before, after] = [
      word.text.slice(0, braces.pos - word.pos),
      word.text.slice(braces.end - word.pos),
    ];
    return choices.flatMap((choice) => {
      this.shell.step();
      const again = parse(`: ${before}${choice}${after}`).commands[0]?.command;
      return again?.type === "Command"
        ? again.args.flatMap((one) => (one.type === "Word" ? this.fields(one) : one.text))
        : UNKNOWN;
    });
  }

  /** A word as one text, as in an assignment. */
  text(word: Word): string {
    return unescaped(this.#patterns(word, false).join(" "));
  }

  /** The body of a here-document, which is as if in double quotes. */
  body(parts: readonly WordPart[]): string {
    return parts
      .map((part) => (part.type === "Literal" ? part.value : this.#values(part).join(" ")))
      .join("");
  }

  /** Follows the commands that are anywhere in a node whose value is not worked out. */
  visit(node: SyntaxNode): void {
    if (node.type === "Script") this.shell.substitute(node, this.state);
    else this.shell.deeper(() => forEachChild(node, (child) => this.visit(child)));
  }

  #patterns(word: Word, splits: boolean): string[] {
    const fields: string[] = [];
    let open: string | undefined;
    const append = (text: string) => {
      open = (open ?? "") + text;
      if (open.length > MAX_LENGTH) throw new TooMuch("a word that is too long");
    };
    const close = () => {
      if (open !== undefined) fields.push(open);
      open = undefined;
    };
    const appendEach = (texts: readonly string[], keepsEmpty: boolean) => {
      for (const [index, text] of texts.entries()) {
        if (index > 0) close();
        if (keepsEmpty || text !== "") append(text);
      }
    };
    const parts = word.parts ?? [
      { type: "Literal", pos: word.pos, end: word.end, text: word.text, value: word.value },
    ];
    for (const [index, part] of parts.entries()) {
      if (part.type === "Literal") append(this.#withHome(part.text.replaceAll("\\\n", ""), index === 0));
      else if (part.type === "Glob") append(part.value);
      else if (part.type === "BraceExpansion") append(part.text);
      else if (part.type === "SingleQuoted" || part.type === "AnsiCQuoted") append(escaped(part.value));
      else if (part.type === "ExtendedGlob") {
        this.visit(part);
        append(part.pattern.includes(".") && part.operator !== "!" ? UNKNOWN : "*");
      } else if (part.type === "DoubleQuoted" || part.type === "LocaleString") {
        if (part.parts.length === 0) append("");
        for (const inner of part.parts)
          appendEach((inner.type === "Literal" ? [inner.value] : this.#values(inner)).map(escaped), true);
      } else {
        const value = this.#values(part).join(" ");
        if (!splits) append(escaped(value));
        else if (this.state.variables.has("IFS")) append(UNKNOWN);
        else appendEach(value.replaceAll("\\", "\\\\").split(/[ \t\n]+/), false);
      }
    }
    close();
    return fields;
  }

  #withHome(text: string, isFirst: boolean): string {
    if (!isFirst) return text;
    return text.replace(/^(\w+=)?~([\w+-]*)(?=\/|$)/, (_, name = "", user) => {
      const home = this.#variable("HOME")[0] ?? UNKNOWN;
      return (
        name +
        escaped(user === "+" ? this.state.cwd : user === "" || user === basename(home) ? home : UNKNOWN)
      );
    });
  }

  /** A pattern with no match stays as it is, and so does one whose matches may all be missing by then. */
  #glob(pattern: string): string[] {
    const { disk } = this.shell;
    const { cwd, variables } = this.state;
    if (!hasWildcard(pattern) || !isKnown(pathFrom(cwd, pattern))) return [unescaped(pattern)];
    const matches = disk.glob(cwd, pattern, variables.has("shopt dotglob"));
    return matches.every((path) => disk.mayBeMissing(pathFrom(cwd, path)))
      ? [...matches, unescaped(pattern)]
      : matches;
  }

  #variable(name: string): readonly string[] {
    const { cwd, variables } = this.state;
    if (name === "PWD") return [cwd];
    // These are digits, which no rule turns on.
    if (name === "$" || name === "RANDOM") return ["0"];
    const args = variables.get("@");
    if (name === "@" || name === "*") return args?.slice(1) ?? [UNKNOWN];
    if (/^\d+$/.test(name)) return [args?.every(isKnown) ? (args[Number(name)] ?? "") : UNKNOWN];
    return variables.get(name) ?? [UNKNOWN];
  }

  #values(part: WordPart): readonly string[] {
    if (part.type === "SimpleExpansion")
      return this.#variable(part.text.slice(1)).slice(0, /[@*]/.test(part.text) ? undefined : 1);
    if (part.type === "ParameterExpansion") return this.shell.deeper(() => this.#parameter(part));
    if (part.type === "CommandExpansion")
      return [withoutLastBreaks(this.shell.substitute(part.script, this.state))];
    this.visit(part);
    return [part.type === "ProcessSubstitution" ? "/dev/fd/63" : UNKNOWN];
  }

  #parameter(part: ParameterExpansionPart): readonly string[] {
    const { parameter, prefix, index, operation } = part;
    const all = this.#variable(parameter);
    const isAll = /^[@*]$/.test(index?.text ?? parameter);
    if (!prefix && !operation && isAll) return all;
    const value =
      prefix || isAll || !/^\d+$/.test(index?.text ?? "0") ? UNKNOWN : (all[Number(index?.text ?? 0)] ?? "");
    if (isKnown(value) && value.length <= MAX_TRIMMED) {
      if (!operation) return [value];
      if (operation.type === "Default" && /^:[-=?]$/.test(operation.operator))
        return [value || this.text(operation.operand)];
      if (operation.type === "Remove")
        return [trimmed(value, operation.operator, this.#patterns(operation.operand, false).join(" "))];
      if (
        operation.type === "Replace" &&
        /^\/+$/.test(operation.operator) &&
        /^[\w. -]+$/.test(operation.pattern.text)
      ) {
        const to = this.text(operation.replacement);
        return [
          value[operation.operator === "/" ? "replace" : "replaceAll"](operation.pattern.text, () => to),
        ];
      }
    }
    this.visit(part);
    return [operation ? UNKNOWN : value];
  }
}

function withoutLastBreaks(text: string): string {
  let end = text.length;
  while (text[end - 1] === "\n") end--;
  return text.slice(0, end);
}

/** `${name#pattern}` and its kin. */
function trimmed(value: string, operator: string, pattern: string): string {
  if (!isKnown(pattern) || pattern.length > MAX_TRIMMED) return UNKNOWN;
  const fits = matcher(pattern);
  const lengths = Array.from({ length: value.length + 1 }, (_, length) => length);
  const isStart = operator.startsWith("#");
  const cut =
    lengths[operator.length === 1 ? "find" : "findLast"]((length) =>
      fits(isStart ? value.slice(0, length) : value.slice(value.length - length)),
    ) ?? 0;
  return isStart ? value.slice(cut) : value.slice(0, value.length - cut);
}

/** The texts that `{a,b}` or `{1..3}` stands for. */
function choicesIn(braces: string): string[] | undefined {
  const inner = braces.slice(1, -1);
  const [, from, to] = /^(0|[1-9]\d*)\.\.(0|[1-9]\d*)$/.exec(inner)?.map(Number) ?? [];
  if (from !== undefined && to !== undefined && Math.abs(to - from) < MAX_SEQUENCE)
    return Array.from({ length: Math.abs(to - from) + 1 }, (_, step) =>
      String(from + step * Math.sign(to - from)),
    );
  const choices = [""];
  let depth = 0;
  for (const [token] of inner.matchAll(/\\.|'[^']*'|"(?:\\.|[^"\\])*"|./gs)) {
    depth += Number(token === "{" || token === "(") - Number(token === "}" || token === ")");
    if (token === "," && depth === 0) choices.push("");
    else choices[choices.length - 1] += token;
  }
  if (choices.length > 1) return choices;
  // No variable has this name, so the word is unknown.
  return inner.includes("..") ? ['"$SPRAG_UNKNOWN"'] : undefined;
}
