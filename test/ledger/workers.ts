import { fork } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { bundled } from "../support/bundle.js";

const program = bundled("test/ledger/workers/start.ts");

/** Starts a worker process, and waits until it is ready to go. `go` gives what it ends with. */
export async function startWorker(options) {
  const child = fork(program("start"), [JSON.stringify(options)], {
    execArgv: [],
    stdio: ["ignore", "pipe", "inherit", "ipc"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exit = once(child, "close").then(([code]) => `The worker exited with ${code}.`);
  const next = () => Promise.race([once(child, "message").then(([message]) => message), exit]);
  await next();
  return { child, go: () => (child.send("go") ? next() : exit) };
}
