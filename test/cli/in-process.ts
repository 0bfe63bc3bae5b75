import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { vi } from "vitest";

let previous: Promise<unknown> = Promise.resolve();

/**
 * Runs a command line in this process, with only `env` as its environment, and gives what a child process would.
 * Commands take turns, because each borrows the process's environment, working folder, output and exit code.
 */
export function runInProcess(args, place) {
  const result = previous.then(() => run(args, place));
  previous = Promise.allSettled([result]);
  return result;
}

async function run(args, { env, cwd }) {
  const { runProgram } = await import("../../packages/cli/src/program.js");
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const printed = Promise.all([text(stdout), text(stderr)]);
  const own = { env: process.env, cwd: process.cwd() };
  process.chdir(cwd);
  process.env = { ...env };
  const spies = [
    vi.spyOn(process, "stdout", "get").mockReturnValue(stdout),
    // Node's warnings keep the first standard error that they see, so this stream stays and only its writes move.
    vi.spyOn(process.stderr, "write").mockImplementation((...chunk) => stderr.write(...chunk)),
  ];
  let code: number;
  try {
    await runProgram(args);
    // A warning is printed on the next tick.
    await new Promise((resolve) => process.nextTick(resolve));
    code = process.exitCode ?? 0;
  } finally {
    for (const spy of spies) spy.mockRestore();
    process.exitCode = undefined;
    process.env = own.env;
    process.chdir(own.cwd);
    stdout.end();
    stderr.end();
  }
  const [output, errors] = await printed;
  return { code, stdout: output, stderr: errors };
}
