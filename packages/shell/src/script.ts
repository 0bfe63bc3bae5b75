import {
  type AndOr,
  type Assignment,
  type Command,
  type CompoundList,
  type For,
  type If,
  type ParsedScript,
  parse,
  type Select,
  type SyntaxNode,
} from "unbash";
import type { Acts } from "./base/acts.js";
import type { Disk } from "./base/disk.js";
import type { Programs } from "./base/program.js";
import type { Launcher, Start } from "./base/run.js";
import { isKnown, TooMuch, UNKNOWN } from "./base/text.js";
import { either, forgetting, type Result, runBuiltin } from "./builtins.js";
import { runProgram } from "./command.js";
import { BUILT_IN } from "./programs/table.js";
import { redirected } from "./redirections.js";
import {
  assigned,
  distinct,
  environmentOf,
  isSame,
  type State,
  supposingUnset,
  widened,
  withoutSupposing,
} from "./state.js";
import { type Surroundings, Words } from "./words.js";

const MAX_LENGTH = 256 * 1024;
const MAX_DEPTH = 100;
const MAX_STEPS = 10_000;

/** Stands for an unknown part in the text of a script. No variable has this name. */
const UNKNOWN_SOURCE = "$SPRAG_UNKNOWN\\\n";

const ended = ({ ok, failed }: Result) => distinct([...ok, ...failed]);

/** Follows a script through every way that it may go, and runs nothing. */
export class Shell implements Launcher, Surroundings {
  readonly #functions = new Map<string, SyntaxNode>();
  /** The states in which `break`, `continue` and `return` were met. They go on after the loop or function. */
  #leaving: State[] = [];
  /** The traps that the script has set, each with the state in which it was set. */
  #traps: { readonly text: string; readonly state: State }[] = [];
  #source = "";
  #depth = 0;
  #steps = 0;

  constructor(
    readonly acts: Acts,
    private readonly added: Programs,
  ) {}

  get disk(): Disk {
    return this.acts.disk;
  }

  step(): void {
    if (++this.#steps > MAX_STEPS) throw new TooMuch("a command with too many steps");
  }

  command(words: readonly string[], start: Start): string {
    return this.deeper(() => runProgram([...BUILT_IN, this.added], this, words, start));
  }

  script(text: string, { cwd, env, stdin }: Start, args: readonly string[] = []): string {
    const variables = new Map<string, readonly string[]>(
      Object.entries(env).map(([name, value]) => [name, [value]]),
    );
    const outer = this.#traps;
    this.#traps = [];
    const start = { cwd, variables: variables.set("@", args), exported: new Set(Object.keys(env)) };
    const result = this.#text(text, start, stdin);
    this.#runTraps(ended(result));
    this.#traps = outer;
    return result.output;
  }

  /** A trap may run as soon as it is set, or at the end. It is judged last, so what it removes is there until then. */
  #runTraps(ends: readonly State[]): void {
    for (const { text, state } of this.#traps) {
      this.#text(text, state, undefined);
      for (const end of ends)
        this.#text(text, { ...end, variables: new Map([...state.variables, ...end.variables]) }, undefined);
    }
  }

  substitute(script: ParsedScript | undefined, state: State): string {
    const { command } = this.acts;
    const output = script ? this.#run(script, state, undefined).output : UNKNOWN;
    this.acts.command = command;
    if (!script) this.acts.code();
    return output;
  }

  #text(text: string, state: State, stdin: string | undefined): Result {
    if (text.length > MAX_LENGTH) throw new TooMuch("a command that is too long");
    if (!isKnown(text)) this.acts.code();
    const [outer, command] = [this.#source, this.acts.command];
    this.#source = text.replaceAll(UNKNOWN, () => UNKNOWN_SOURCE);
    const result = this.#run(parse(this.#source), state, stdin);
    [this.#source, this.acts.command] = [outer, command];
    return result;
  }

  deeper<T>(work: () => T): T {
    if (++this.#depth > MAX_DEPTH) throw new TooMuch("a command that is nested too deeply");
    const result = work();
    this.#depth--;
    return result;
  }

  #each(node: SyntaxNode, states: readonly State[], stdin: string | undefined): Result {
    const results = states.map((state) => this.#run(node, state, stdin));
    const output = results[0]?.output ?? "";
    return {
      ok: distinct(results.flatMap(({ ok }) => ok)),
      failed: distinct(results.flatMap(({ failed }) => failed)),
      output: results.every((result) => result.output === output) ? output : UNKNOWN,
    };
  }

  #run(node: SyntaxNode, state: State, stdin: string | undefined): Result {
    return this.deeper(() => this.#node(node, state, stdin));
  }

  #node(node: SyntaxNode, state: State, stdin: string | undefined): Result {
    switch (node.type) {
      case "Script":
        if (node.errors?.length) this.acts.code(this.#source);
        return this.#list(node, state, stdin);
      case "CompoundList":
        return this.#list(node, state, stdin);
      case "Statement": {
        const result = this.#run(node.command, state, stdin);
        return node.background ? either([state]) : result;
      }
      case "Command":
        return this.#withDefaults(node, state, stdin);
      case "AndOr":
        return this.#andOr(node, state, stdin);
      case "Pipeline": {
        const [only, second] = node.commands;
        if (only && !second) return either(ended(this.#run(only, state, stdin)));
        return either(
          [state],
          node.commands.reduce((input, one) => this.#run(one, state, input).output, stdin),
        );
      }
      case "Subshell":
      case "Coproc":
        return either([state], this.#run(node.body, state, stdin).output);
      case "BraceGroup":
        return this.#run(node.body, state, stdin);
      case "Redirected":
        return redirected(this, node.redirects, state, stdin, (input) =>
          this.#run(node.command, state, input),
        );
      case "If":
        return this.#conditional(node, state, stdin);
      case "For":
      case "Select":
        return this.#forEach(node, state);
      case "While":
        return this.#repeat([node.clause, node.body], state);
      case "ArithmeticFor":
        for (const part of [node.initialize, node.test, node.update])
          if (part) new Words(this, state).visit(part);
        return this.#repeat([node.body], this.#afterArithmetic(state, node.pos, node.body.pos));
      case "Case": {
        const words = new Words(this, state);
        for (const word of [node.word, ...node.items.flatMap(({ pattern }) => pattern)]) words.visit(word);
        return either(
          distinct([state, ...node.items.flatMap(({ body }) => ended(this.#run(body, state, stdin)))]),
        );
      }
      case "Function":
        this.#functions.set(node.name.value, node.body);
        return either([state], "");
      default:
        new Words(this, state).visit(node);
        return either(
          [node.type === "ArithmeticCommand" ? this.#afterArithmetic(state, node.pos, node.end) : state],
          "",
        );
    }
  }

  #afterArithmetic(state: State, from: number, to: number): State {
    return forgetting(
      state,
      [...new Set(this.#source.slice(from, to).match(/[a-z_]\w*/gi))].filter((name) =>
        state.variables.has(name),
      ),
    );
  }

  /** What seems never to be reached is still judged, in the last states that were. */
  #list({ commands }: CompoundList | ParsedScript, state: State, stdin: string | undefined): Result {
    let [states, output, last]: [readonly State[], string, Result] = [[state], "", either([state])];
    for (const command of commands) {
      last = this.#each(command, states, stdin);
      output = output.length > MAX_LENGTH ? UNKNOWN : output + last.output;
      if (ended(last).length > 0) states = ended(last);
    }
    return { ...last, output };
  }

  #andOr({ commands, operators }: AndOr, state: State, stdin: string | undefined): Result {
    let soFar: Result = { ok: [state], failed: [], output: "" };
    for (const [index, command] of commands.entries()) {
      const isAnd = operators[index - 1] !== "||";
      const [going, passing] = isAnd ? [soFar.ok, soFar.failed] : [soFar.failed, soFar.ok];
      const next = this.#each(
        command,
        going.length > 0 ? going : passing.length > 0 ? passing : [state],
        stdin,
      );
      const { ok, failed } = going.length > 0 ? next : either([]);
      soFar = isAnd
        ? { ok, failed: distinct([...passing, ...failed]), output: soFar.output + next.output }
        : { ok: distinct([...passing, ...ok]), failed, output: UNKNOWN };
    }
    return soFar;
  }

  #conditional(node: If, state: State, stdin: string | undefined): Result {
    const after: State[] = [];
    let untaken: readonly State[] = [state];
    for (const { clause, then } of [node, ...node.elif]) {
      const { ok, failed } = this.#each(clause, untaken, stdin);
      after.push(...ended(this.#each(then, ok.length > 0 ? ok : untaken, stdin)));
      if (failed.length > 0) untaken = failed;
    }
    return either(
      distinct([...after, ...(node.else ? ended(this.#each(node.else, untaken, stdin)) : untaken)]),
    );
  }

  /** The states after a body that may be left early. */
  #body(node: SyntaxNode, states: readonly State[], stdin: string | undefined): State[] {
    const from = this.#leaving.length;
    const after = distinct([...ended(this.#each(node, states, stdin)), ...this.#leaving.slice(from)]);
    this.#leaving = [...this.#leaving.slice(0, from), ...distinct(this.#leaving.slice(from))];
    return after.length > 0 ? after : [...states];
  }

  #forEach({ name, wordlist, body }: For | Select, state: State): Result {
    const words = new Words(this, state);
    const values = wordlist?.flatMap((word) => words.fields(word)) ??
      state.variables.get("@")?.slice(1) ?? [UNKNOWN];
    if (values.length === 0 || !values.every(isKnown)) {
      for (const value of values.filter(isKnown))
        this.#body(body, [assigned(state, name.value, [value])], UNKNOWN);
      return this.#repeat([body], assigned(state, name.value, [UNKNOWN]));
    }
    let states = [state];
    for (const value of values)
      states = this.#body(body, distinct(states.map((one) => assigned(one, name.value, [value]))), UNKNOWN);
    return either(states);
  }

  /** A loop that may go round any number of times. What a round changes is unknown in the next. */
  #repeat(bodies: readonly SyntaxNode[], first: State): Result {
    for (let state = first; ; ) {
      let states = [state];
      const met = [state];
      for (const body of bodies) {
        states = this.#body(body, states, UNKNOWN);
        met.push(...states);
      }
      const next = widened(met);
      if (isSame(next, state)) return either([state]);
      state = next;
    }
  }

  #assign(state: State, { name, value, append, index }: Assignment): State {
    const words = new Words(this, state);
    const values =
      value.type === "Word" ? [words.text(value)] : value.elements.flatMap((word) => words.fields(word));
    const earlier = state.variables.get(name) ?? [UNKNOWN];
    if (index) words.visit(index);
    if (!append || index) return assigned(state, name, index ? [UNKNOWN] : values);
    return assigned(
      state,
      name,
      value.type === "Word" ? [`${earlier[0] ?? ""}${values[0]}`] : [...earlier, ...values],
    );
  }

  /** A variable from outside may be unset, so a command with `${NAME:-word}` is also judged with that word. */
  #withDefaults(node: Command, state: State, stdin: string | undefined): Result {
    const found = this.#source.slice(node.pos, node.end).match(/(?<=\$\{)[a-z_]\w*(?=:[-=])/gi) ?? [];
    const names = found.filter((name) => !state.variables.has(name));
    const result = this.#simple(node, state, stdin);
    if (names.length === 0) return result;
    const { ok, failed } = this.#simple(node, supposingUnset(state, names), stdin);
    return {
      ok: distinct([...result.ok, ...ok.map(withoutSupposing)]),
      failed: distinct([...result.failed, ...failed.map(withoutSupposing)]),
      output: result.output,
    };
  }

  #simple(node: Command, state: State, stdin: string | undefined): Result {
    this.step();
    this.acts.command = this.#source
      .slice(
        node.pos,
        Math.max(node.end, ...node.redirects.map((one) => (one.type === "HereDoc" ? one.body.end : 0))),
      )
      .replaceAll(UNKNOWN_SOURCE, UNKNOWN);
    const expansion = new Words(this, state);
    let declared = state;
    const words = [...(node.name ? [node.name] : []), ...node.args].flatMap((word) => {
      if (word.type === "Word") return expansion.fields(word);
      if (word.value.type === "Word" && !word.append) return `${word.name}=${expansion.text(word.value)}`;
      declared = this.#assign(declared, word);
      return word.name;
    });
    const assignments = node.prefix.filter((one) => one.type === "Assignment");
    const own = assignments.reduce((soFar, one) => this.#assign(soFar, one), declared);
    return redirected(this, node.redirects, state, stdin, (input) => {
      if (words.length === 0) return either([own], node.redirects.length > 0 ? UNKNOWN : "");
      const exported = new Set([...own.exported, ...assignments.map(({ name }) => name)]);
      return this.#call(words, declared, { ...own, exported }, input);
    });
  }

  /** `own` is the state with the assignments that are for this command alone. */
  #call(given: readonly string[], state: State, own: State, stdin: string | undefined): Result {
    const words =
      /^(?:builtin|command)$/.test(given[0] ?? "") && !given[1]?.startsWith("-") ? given.slice(1) : given;
    const [name = "", ...rest] = words;
    const body = words === given ? this.#functions.get(name) : undefined;
    if (body) {
      const after = this.#body(body, [assigned(own, "@", words)], stdin);
      // A variable that the function set may have been local to it.
      const back = after.map((one) => assigned(one, "@", state.variables.get("@") ?? []));
      return either(
        /\blocal\b|\bdeclare\b/.test(this.#source)
          ? back.map((one) => ({ ...widened([one, state]), cwd: one.cwd }))
          : back,
      );
    }
    if (name === "break" || name === "continue" || name === "return") {
      this.#leaving.push(state);
      return either([state], "");
    }
    if (name === "trap") {
      const [text = "", signal] = rest.filter((word) => !word.startsWith("-"));
      if (signal !== undefined && rest[0] !== "-") this.#traps.push({ text, state });
      return either([state], "");
    }
    if (name === "eval") {
      this.acts.code();
      return this.#text(rest.join(" "), own, stdin);
    }
    const start = { cwd: state.cwd, env: environmentOf(own), stdin };
    if (name === "source" || name === ".") return either([state], this.command(["sh", ...rest], start));
    return (
      runBuiltin(this.disk, words, state) ??
      either([state], words.length > 0 ? this.command(words, start) : "")
    );
  }
}
