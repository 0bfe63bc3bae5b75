import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { A_PATH, ANYTHING, checkOptions, errorText, isObject, optionsProblem, SpragError } from "@sprag/core";
import type { GovernedTool } from "@sprag/firewall";
import { pathVariables } from "./contract/checks.js";
import { A_COMMAND, mainFolder } from "./contract/compile.js";
import { type Evidence, safePath } from "./contract/evidence.js";
import { MAX_LISTED } from "./contract/inspect.js";
import type { RunBook } from "./ledger/book.js";
import type { DeferredCall, RunRecord, State } from "./ledger/records.js";
import type { Paths } from "./resources/resource.js";
import { type LiveCopy, labelOf, type Root } from "./root/root.js";
import { argvOf } from "./system/command.js";
import { within } from "./system/deadline.js";
import { readPlainFile } from "./system/disk.js";
import { withoutRepository } from "./system/git.js";

export interface ExecOptions {
  /** It is the repository, or else the first directory, unless set. A relative path starts from there. */
  readonly cwd?: string;
  /** Added to this process's variables and the candidate's. One that is `undefined` is left out. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** Gives it this process's input, and this stream for its output, which is then not collected. */
  readonly attach?: "stdout" | "stderr";
}

/** A run's own copy of every resource. Its paths are gone once the run has ended. */
export interface Candidate<Name extends string = string> {
  /** The run's id. */
  readonly id: string;
  /** The canonical version that it starts from. */
  readonly version: number;
  /** What its repository was at, such as `main at 1a2b3c4d5e, with 2 uncommitted changes`. */
  readonly project?: string;
  readonly paths: Paths<Name>;
  /** A file to which a child process appends `{"tool": …, "args": …}`, one call a line, to defer it. */
  readonly outbox: string;
  /** For a child process: `SPRAG_RUN`, `SPRAG_OUTBOX`, `SPRAG_PATH_<NAME>` for each resource, and git's ceiling. */
  readonly env: Readonly<Record<string, string>>;
  /** Aborts when the run ends, for whatever reason. */
  readonly signal: AbortSignal;
  /**
   * Has a tool called once the run is promoted, and never otherwise.
   *
   * @throws SpragError `invalid_argument` for an unknown tool or bad arguments, `secret_not_stored`, or `run_closed`.
   */
  defer<Args>(tool: GovernedTool<Args, unknown> | string, args: Args): void;
  /**
   * Runs a line of shell, or a program with its arguments, on the candidate, and gives the end of what it printed.
   * Under `isolate` it runs in bubblewrap. It is killed when the run ends.
   *
   * @throws SpragError `not_completed` unless it exits with 0.
   */
  exec(command: string | readonly string[], options?: ExecOptions): Promise<string>;
}

const CALL = { tool: ["a name", (value: unknown) => typeof value === "string"], args: ANYTHING } as const;
const MAX_CALLS = 1000;
const MAX_OUTBOX_BYTES = 1024 * 1024;

/** One run's deferred calls. */
class DeferredCalls {
  readonly calls: DeferredCall[] = [];
  #bytes = 0;

  constructor(
    private readonly book: RunBook,
    private readonly run: RunRecord,
  ) {}

  add(tool: object | string, args: unknown): void {
    if (this.calls.length >= MAX_CALLS)
      throw new SpragError("invalid_argument", `A run may defer at most ${MAX_CALLS} calls.`);
    const call = this.book.validate(this.run, tool, args);
    const bytes = this.#bytes + Buffer.byteLength(JSON.stringify(call.args));
    if (bytes > MAX_OUTBOX_BYTES)
      throw new SpragError(
        "invalid_argument",
        "A run's deferred calls may have at most 1 MiB of arguments in all.",
      );
    this.#bytes = bytes;
    this.calls.push(call);
  }

  addFile(path: string, evidence: Evidence): void {
    let place = "The outbox file cannot be read:";
    try {
      const text = new TextDecoder("utf-8", { fatal: true }).decode(readPlainFile(path, MAX_OUTBOX_BYTES));
      for (const [index, line] of text.split("\n").entries()) {
        if (line.trim() === "") continue;
        place = `Line ${index + 1} of the outbox file must be one call, as {"tool": "name", "args": {}}.`;
        const call: unknown = JSON.parse(line);
        const problem = optionsProblem(call, CALL, ["tool"]);
        if (problem || !isObject(call)) throw new Error(`It ${problem}`);
        this.add(String(call.tool), call.args);
      }
    } catch (error) {
      evidence.add({ code: "outbox", check: "outbox", message: `${place} ${errorText(error)}` });
    }
  }
}

export interface Assignment {
  readonly run: RunRecord;
  /** What the candidate holds at first. */
  readonly from: State;
  readonly work: (candidate: Candidate) => unknown;
  readonly limitMs: number;
  readonly signal: AbortSignal | undefined;
}

const EXEC = {
  command: A_COMMAND,
  cwd: A_PATH,
  env: ["an object", isObject],
  attach: ['"stdout" or "stderr"', (value: unknown) => value === "stdout" || value === "stderr"],
} as const;

function executor(root: Root, copy: LiveCopy, own: Candidate["env"], signal: AbortSignal): Candidate["exec"] {
  const kinds = Object.fromEntries(root.members.map(({ name, resource }) => [name, resource.kind]));
  return async (command, options = {}) => {
    checkOptions("exec", { ...options, command }, EXEC, ["command"]);
    const argv = argvOf(command);
    const cwd = resolve(copy.paths[mainFolder(kinds) ?? ""] ?? copy.folder, options.cwd ?? ".");
    // The ledger and the root are not the agent's business.
    const { SPRAG_STORE, SPRAG_ROOT, SPRAG_SECRET_KEY, ...inherited } = withoutRepository(process.env);
    const env = { ...inherited, ...own, PWD: cwd, ...options.env };
    const attach = options.attach && (options.attach === "stdout" ? 1 : 2);
    const { failure, output } = await copy.run(argv, { cwd, env, signal, attach });
    if (failure === undefined) return output;
    throw new SpragError("not_completed", `${argv[0]} ${failure}. ${output.slice(-1000)}`.trim());
  };
}

/** Lets a run work on a copy, and seals whatever it leaves, however it ends. */
export function workOnCandidate(
  root: Root,
  book: RunBook,
  { run, from, work, limitMs, signal }: Assignment,
  evidence: Evidence,
): Promise<Pick<RunRecord, "deferred" | "ignored"> & { readonly sealed: State }> {
  async function workOn(copy: LiveCopy) {
    const { id, base, project } = run;
    const { paths } = copy;
    const outbox = new DeferredCalls(book, run);
    const file = join(copy.folder, "outbox.jsonl");
    writeFileSync(file, "");
    const env = Object.freeze({ SPRAG_RUN: id, SPRAG_OUTBOX: file, ...pathVariables(paths) });

    const ending = await within(limitMs, signal, (over) => {
      function defer(tool: object | string, args: unknown): void {
        if (over.aborted)
          throw new SpragError("run_closed", `The run ${id} has ended, so it can defer nothing.`);
        outbox.add(tool, args);
      }
      const exec = executor(root, copy, env, over);
      const { version } = base;
      return work(
        Object.freeze({ id, version, project, paths, outbox: file, env, signal: over, defer, exec }),
      );
    });
    if (ending.ended === "returned") outbox.addFile(file, evidence);
    else if (ending.ended === "threw")
      evidence.add({ code: "threw", check: "run", message: `The run failed: ${errorText(ending.error)}` });
    else if (ending.ended === "timed_out")
      evidence.add({ code: "timed_out", check: "run", message: `The run timed out after ${limitMs} ms.` });

    const { sealed, flaws, ignored } = await root.seal(copy, from);
    for (const { resource, path, message } of flaws)
      evidence.add({
        code: "unsealable",
        check: "seal",
        resource,
        path,
        message: `${labelOf(resource, path)}: ${message}`,
      });
    const listed = ignored.slice(0, MAX_LISTED).map(safePath);
    return {
      sealed,
      deferred: outbox.calls,
      ...(listed.length > 0 && { ignored: { files: ignored.length, listed } }),
    };
  }
  return root.withCopy(from, workOn, { isolation: run.isolation });
}
