import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openFirewall } from "sprag";
import { defineEffects, workerOptions } from "../simulation/catalogue.js";
import { Target } from "../simulation/target.js";
import { bundle, type Removal } from "./bundle.js";
import { RealWorld } from "./real-world.js";
import { fragilePostgres, fragileSqlite } from "./stores.js";
import { Storm } from "./storm.js";
import { serveTarget } from "./target-server.js";
import { Worker } from "./worker-handle.js";

export interface ChaosOptions {
  readonly store: "sqlite" | "postgres";
  /** Faults stop after this many kills or seconds, whichever comes first. */
  readonly kills: number;
  readonly seconds: number;
  readonly mount?: boolean;
  /** A safeguard to leave out of the workers. */
  readonly removal?: Removal;
  readonly signal?: AbortSignal;
}

/** Sets up a store, a target and workers of its own, runs a storm, and removes them all whatever happens. */
export async function runChaos({
  store: kind,
  kills,
  seconds,
  mount = false,
  removal,
  signal,
}: ChaosOptions) {
  const world = new RealWorld();
  const target = new Target(world);
  const workers = new Map<string, Worker>();
  const scratch = mkdtempSync(join(tmpdir(), "sprag-chaos-"));
  const undo: (() => unknown)[] = [() => rmSync(scratch, { recursive: true })];
  try {
    const program = await bundle("test/chaos/worker.ts", scratch, removal);
    const store = kind === "postgres" ? await fragilePostgres() : fragileSqlite(world, scratch, { mount });
    undo.push(store.destroy);
    const server = await serveTarget(target, workers, (request) => storm.sent.push(request));
    undo.push(() => server.close().closeAllConnections());
    const process = { name: "ana", step: (_: string, ms = 0) => world.sleep(ms) };
    const effects = defineEffects((params, options) => target.read(process, params, options));
    const firewall = await openFirewall({ store: store.url, ...workerOptions(effects) });
    undo.push(firewall.close, () => Promise.all([...workers.values()].map((worker) => worker.end())));

    let ended = false;
    const startWorker = () => {
      if (ended) throw new Error("The run has ended.");
      const name = `w${workers.size + 1}`;
      const worker = new Worker(world, name, program, {
        store: store.url,
        timeoutMs: store.timeoutMs,
        port: server.address().port,
      });
      workers.set(name, worker);
      return worker;
    };
    const storm = new Storm({
      world,
      target,
      store,
      host: { process, firewall },
      kills,
      seconds,
      startWorker,
    });
    world.watch(storm.run().then(() => (ended = true)));
    // Winding down gets as long as the faults had, and at least a minute.
    const deadline = world.now + (seconds + Math.max(seconds, 60)) * 1000;
    while (!ended && !world.violation) {
      await world.sleep(50);
      world.check(world.now < deadline, "resolves", "the run did not end in time");
      world.check(!signal?.aborted, "interrupted", "the run was stopped before its checks");
    }
    ended = true;
    const { violation, counts, trace } = world;
    return { description: store.description, violation, counts, trace };
  } finally {
    world.stop();
    for (const step of undo.reverse()) await step();
  }
}
