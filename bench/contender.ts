// A contender in a process of its own. DBOS and LangGraph turn on async context, which slows every promise beside them.
import { fork } from "node:child_process";
import { once } from "node:events";
import { microsACall } from "./rounds.js";

export interface Load {
  readonly calls: number;
  readonly atOnce: number;
  readonly scopes: number;
}

export interface Contender {
  /** Its calls a second under a load. */
  rate(load: Load): Promise<number>;
  stop(): Promise<void>;
}

function stoppedEarly(): never {
  throw new Error("A contender stopped early.");
}

/** Starts a program that calls `serveLoads`. */
export async function startContender(program: URL, ...args: string[]): Promise<Contender> {
  const child = fork(program, args).on("exit", stoppedEarly);
  await once(child, "message");
  return {
    async rate(load) {
      child.send(load);
      return (await once(child, "message"))[0];
    },
    async stop() {
      child.off("exit", stoppedEarly).disconnect();
      await once(child, "exit");
    },
  };
}

/** Makes calls on new orders, as the parent process asks. */
export function serveLoads(call: (order: string, scope: string) => Promise<void>): void {
  let orders = 0;
  process.on("message", async ({ calls, atOnce, scopes }: Load) => {
    const next = () => call(`A${++orders}`, `tenant-${orders % scopes}`);
    process.send?.(1_000_000 / (await microsACall(next, calls, atOnce)));
  });
  process.on("disconnect", () => process.exit());
  process.send?.(0);
}
