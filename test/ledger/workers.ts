import { fork } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { bundled } from "../support/bundle.js";

/** Call it at the top of a test file. It gives a function that starts a worker. */
export function workerStarter() {
  const program = bundled("test/ledger/workers/start.ts");
  return (options) => startWorker(program("start"), options);
}

/** Starts a worker process, and waits until it is ready to go. `go` gives what it ends with. */
async function startWorker(program, options) {
  const child = fork(program, [JSON.stringify(options)], {
    execArgv: [],
    stdio: ["ignore", "pipe", "inherit", "ipc"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exit = once(child, "close").then(([code]) => `The worker exited with ${code}.`);
  const next = () => Promise.race([once(child, "message").then(([message]) => message), exit]);
  await next();
  return { child, go: () => (child.send("go") ? next() : exit) };
}
