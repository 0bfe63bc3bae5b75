import { createHash } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { pursue } from "./agent.js";
import { BACKUP_MS, CELLS, COOL_DOWN_MS, EVERYBODY, IDEMPOTENT, LEASE_MS } from "./catalogue.js";
import { createTemplate, Database } from "./database.js";
import { checkEnding, closeMissions, windDown } from "./ending.js";
import { eraseAtRandom } from "./eraser.js";
import { drawFeatures } from "./features.js";
import { forge } from "./forger.js";
import { serveHooks } from "./hooks.js";
import { drawIntents, drawTemper, type Intent, nextIntent } from "./intents.js";
import { Machine, type SimulatedHost, type SimulatedStage } from "./machine.js";
import { Model } from "./model/model.js";
import { Desk } from "./owners.js";
import { windDownRuns, workOnRuns } from "./runs.js";
import { Scheduler } from "./scheduler.js";
import { Target } from "./target.js";
import { serveApproved } from "./unattended.js";
import type { Violation } from "./world.js";

/** Faults stop after this many calls. Those that start together count as one. */
const CALLS = 16;

export interface History {
  readonly seed: number;
  readonly violation: Violation | undefined;
  readonly trace: readonly string[];
  readonly counts: Readonly<Record<string, number>>;
  /** Covers the trace and every receipt given out. */
  readonly digest: string;
}

/** Plays one history for each seed, in turn. */
export async function* simulate(seeds: Iterable<number>): AsyncGenerator<History> {
  const folder = mkdtempSync(join(tmpdir(), "sprag-simulation-"));
  try {
    const template = join(folder, "ledger.db");
    await createTemplate(template);
    for (const seed of seeds) {
      yield await play(seed, template);
      // A history never waits on the real event loop, and signals and timeouts need a turn.
      await setImmediate();
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function play(seed: number, template: string): Promise<History> {
  const world = new Scheduler(seed);
  const target = new Target(world);
  const features = drawFeatures(world.random, seed);
  world.log(`features ${JSON.stringify(features)}`);
  const model = new Model(world, target, features);
  const database = new Database(world, template, features, (event) => model.observe(event, world.tick()));
  const scopes = world.random.pick([["s1"], ["s1"], ["s1"], ["s1", "s2"]]);
  const missions = world.random.pick([["m1"], ["m1", "m2"], ["m1", "m2", "m3"]]);
  const intents = drawIntents(world.random, scopes, missions, features);
  const stage: SimulatedStage = {
    world,
    target,
    model,
    database,
    features,
    mailbox: [],
    runs: [],
    deployedVersion: 1,
    scopes,
    missions,
    intents,
    temper: drawTemper(world.random),
    requests: [],
    receipts: new Set(),
    acknowledged: (...told) => model.acknowledged(...told),
  };

  const machines: Machine[] = [];
  const { emitWarning } = process;
  process.emitWarning = (warning) => world.checkNoSecret(String(warning), "a warning");
  try {
    await world.run(
      storm(stage, machines).then(async (host) => {
        world.log("faults have stopped");
        await host.firewall.reconcile();
        await windDown(stage, host, (intent) => pursue(stage, host, intent));
        await windDownRuns(stage, host);
        await closeMissions(stage, host);
        await checkEnding(stage, model, host.firewall);
      }),
      { halting: true },
    );
    world.checkNoSecret(database.bytes(), "the database");
    world.faulty = false;
    for (const machine of machines) machine.process.alive = false;
    await world.run(database.close(), { halting: false });
  } finally {
    process.emitWarning = emitWarning;
  }
  const { violation, trace, counts } = world;
  const digest = createHash("sha256")
    .update([...trace, ...stage.receipts].join("\n"))
    .digest("hex");
  return { seed, violation, trace, counts, digest };
}

/** Three workers, two owners, an outside writer and a forger act at once, under faults. It returns a worker with the newest policy. */
async function storm(stage: SimulatedStage, machines: Machine[]): Promise<SimulatedHost> {
  const { world, target, features, scopes, intents } = stage;
  const { random } = world;
  // Calls that are close together race. Those that are far apart outlast windows, approvals and states.
  const idleMs = random.pick([40, 150, 150, 400]);
  const deployAt = features.versions ? random.between(1, CALLS / 2) : undefined;
  let calls = 0;
  let ready = false;
  let markReady: () => void;
  const isReady = new Promise<void>((resolve) => {
    markReady = resolve;
  });

  async function work(host: SimulatedHost): Promise<void> {
    while (world.faulty) {
      // A deploy reaches the workers one by one.
      if (host.policy.version < stage.deployedVersion && random.chance(0.3)) host.process.crash();
      await host.process.step("idle", random.between(0, idleMs));
      if (++calls > CALLS) break;
      if (calls === deployAt) stage.deployedVersion++;
      if (features.runs && random.chance(0.5)) await workOnRuns(stage, host);
      else {
        const length = features.crowds && random.chance(0.25) ? random.between(2, 5) : 1;
        await Promise.all(Array.from({ length }, () => persist(host, nextIntent(random, intents))));
      }
    }
    world.faulty = false;
  }
  /**
   * A deploy often takes a backup first. An idempotent call that ends unknown is tried again, at once or
   * when a cool-down or a state may have ended.
   */
  async function persist(host: SimulatedHost, intent: Intent): Promise<void> {
    if (intent.kind === "deploy" && random.chance(0.6)) {
      const { scope, mission } = intent.context;
      await pursue(stage, host, {
        kind: "backup",
        params: { cell: "db", amount: 1 },
        context: { scope, mission },
      });
    }
    await pursue(stage, host, intent);
    const retries = (features.breaker || features.deploys) && IDEMPOTENT.includes(intent.kind);
    for (let left = 3; retries && left > 0 && intent.status === "unknown"; left--) {
      await host.process.step("backing off", random.pick([0, COOL_DOWN_MS, BACKUP_MS]));
      await pursue(stage, host, intent);
    }
  }
  async function answer(host: SimulatedHost): Promise<void> {
    while (world.faulty) {
      await host.process.step("idle", random.between(10, idleMs * 1.5));
      const scope = random.pick(scopes);
      for (const name of features.approvers ? EVERYBODY : [undefined])
        if (!name || random.chance(0.4)) await new Desk(stage, host, scope, name).visit();
    }
  }
  const serve = (host: SimulatedHost) =>
    Promise.all([work(host), serveHooks(stage, host), serveApproved(stage, host, idleMs)]);
  async function meddle(): Promise<void> {
    for (; world.faulty; await world.sleep(random.between(50, 500))) {
      const { kind, context } = random.pick(intents);
      if (kind in CELLS && world.strikes("outside_write", kind))
        target.writeFromOutside(context.scope, random.pick(CELLS[kind]), random.between(1, 2));
    }
  }
  async function forgeRows(): Promise<void> {
    for (; features.signed && world.faulty; await world.sleep(random.between(5, idleMs / 2))) forge(stage);
  }

  const first = new Machine(stage, "w1", { worker: true }, async (host) => {
    if (!ready) {
      for (const scope of scopes) await new Desk(stage, host, scope).declareCapacity();
      ready = world.faulty = true;
      markReady();
    }
    await Promise.all([serve(host), answer(host), eraseAtRandom(stage, host, idleMs)]);
  });
  machines.push(first);
  await isReady;
  machines.push(
    new Machine(stage, "w2", { worker: true }, (host) => Promise.all([serve(host), work(host)])),
    new Machine(stage, "w3", { worker: true }, (host) =>
      Promise.all([serve(host), eraseAtRandom(stage, host, idleMs)]),
    ),
    new Machine(stage, "desk", { worker: false }, answer),
  );
  await Promise.all([meddle(), forgeRows(), ...machines.map(({ finished }) => finished)]);
  // Long enough for every lease to run out, and every late request to land.
  await world.sleep(LEASE_MS * 5);
  const workers = machines.slice(0, 3).map(({ host }) => host);
  return workers.find(({ policy }) => policy.version === stage.deployedVersion) ?? first.host;
}
