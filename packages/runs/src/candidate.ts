import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ANYTHING, errorText, isObject, optionsProblem, SpragError } from "@sprag/core";
import type { GovernedTool } from "@sprag/firewall";
import { pathVariables } from "./contract/checks.js";
import type { Evidence } from "./contract/evidence.js";
import { labelOf } from "./contract/inspect.js";
import type { RunBook } from "./ledger/book.js";
import type { DeferredCall, RunRecord, State } from "./ledger/records.js";
import type { Paths } from "./resources/resource.js";
import type { Root } from "./root/root.js";
import { within } from "./system/deadline.js";
import { readPlainFile } from "./system/disk.js";

/** A run's own copy of every resource. Its paths are gone once the run has ended. */
export interface Candidate<Name extends string = string> {
  /** The run's id. */
  readonly id: string;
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

/** Lets a run work on a copy, and seals whatever it leaves, however it ends. */
export function workOnCandidate(
  root: Root,
  book: RunBook,
  { run, from, work, limitMs, signal }: Assignment,
  evidence: Evidence,
): Promise<{ readonly sealed: State; readonly deferred: readonly DeferredCall[] }> {
  return root.withCopy(from, async (copy) => {
    const { id } = run;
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
      return work(Object.freeze({ id, paths, outbox: file, env, signal: over, defer }));
    });
    if (ending.ended === "returned") outbox.addFile(file, evidence);
    else if (ending.ended === "threw")
      evidence.add({ code: "threw", check: "run", message: `The run failed: ${errorText(ending.error)}` });
    else if (ending.ended === "timed_out")
      evidence.add({ code: "timed_out", check: "run", message: `The run timed out after ${limitMs} ms.` });

    const { sealed, flaws } = await root.seal(copy, from);
    for (const { resource, path, message } of flaws)
      evidence.add({
        code: "unsealable",
        check: "seal",
        resource,
        path,
        message: `${labelOf(resource, path)}: ${message}`,
      });
    return { sealed, deferred: outbox.calls };
  });
}
