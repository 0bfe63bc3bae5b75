import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { codeOf } from "./disk.js";

export interface CommandOptions {
  readonly cwd?: string;
  readonly env: NodeJS.ProcessEnv;
  readonly signal: AbortSignal;
  /** For its standard input. */
  readonly input?: string;
  /** Gives it this process's input, and this descriptor for its output, which is then not collected. */
  readonly attach?: 1 | 2;
}

export interface CommandResult {
  /** How it failed, as the rest of a sentence. It is absent where it exited with 0. */
  readonly failure?: string;
  /** The end of both its outputs. */
  readonly output: string;
}

const OUTPUT_BYTES = 64 * 1024;
const DRAIN_MS = 500;

/** Runs a program in a process group of its own, and kills what is left of the group when it ends or is aborted. */
export async function runCommand(
  [program = "", ...args]: readonly string[],
  { cwd, env, signal, input, attach }: CommandOptions,
): Promise<CommandResult> {
  signal.throwIfAborted();
  const child = spawn(program, args, { cwd, env, detached: true, stdio: attach ? [0, attach, 2] : "pipe" });
  let output = Buffer.alloc(0);
  for (const stream of [child.stdout, child.stderr]) {
    stream?.on("data", (chunk: Buffer) => {
      output = Buffer.concat([output, chunk]).subarray(-OUTPUT_BYTES);
    });
  }
  // A program need not read its input. Its exit code says how it went.
  child.stdin?.on("error", () => {}).end(input);
  const killGroup = () => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, "SIGKILL");
    } catch (error) {
      if (codeOf(error) !== "ESRCH" && codeOf(error) !== "EPERM") throw error;
    }
  };
  signal.addEventListener("abort", killGroup);
  const closed = new Promise((resolve) => child.once("close", resolve));
  try {
    const [code, killedBy] = await once(child, "exit");
    killGroup();
    // A process that left the group may hold the pipes open for good.
    await Promise.race([closed, setTimeout(DRAIN_MS, undefined, { ref: false })]);
    const failure = killedBy ? `was killed by ${killedBy}` : `exited with ${code}`;
    return { ...(code !== 0 && { failure }), output: output.toString() };
  } finally {
    signal.removeEventListener("abort", killGroup);
    child.stdout?.destroy();
    child.stderr?.destroy();
  }
}

/** A line is for the shell, and a list is a program with its arguments. */
export function argvOf(command: string | readonly string[]): readonly string[] {
  return typeof command === "string" ? ["/bin/sh", "-c", command] : command;
}
