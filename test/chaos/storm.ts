import { LEASE_MS, PLAIN_POLICY } from "../simulation/catalogue.js";
import { checkEnding, closeMissions, windDown } from "../simulation/ending.js";
import { hear } from "../simulation/hear.js";
import { drawIntents, drawTemper, type Intent, nextIntent } from "../simulation/intents.js";
import { Model } from "../simulation/model/model.js";
import { Desk } from "../simulation/owners.js";
import type { Host, Stage } from "../simulation/stage.js";
import type { Request, Target } from "../simulation/target.js";
import type { World } from "../simulation/world.js";
import type { FragileStore } from "./stores.js";
import type { Worker } from "./worker-handle.js";

const WORKERS = 8;
/** All workers crowd into the two newest scopes. A new one opens after this many calls. */
const CALLS_PER_SCOPE = 32;
/** How many calls a worker starts together. */
const AT_ONCE = [1, 3, 4, 6];
const STORE_ERRORS = {
  disk_full: /disk is full|disk I\/O error/,
  locked: /database is locked/,
  server_down: /ECONNREFUSED|terminat|database system is/,
};

interface Call {
  readonly stage: Stage;
  readonly intent: Intent;
}

interface Parts {
  readonly world: World;
  readonly target: Target;
  readonly store: FragileStore;
  /** The owner's firewall, in this process. */
  readonly host: Host;
  readonly kills: number;
  readonly seconds: number;
  startWorker(): Worker;
}

/** The simulation's intents, owner and model, around real workers and a real store. */
export class Storm {
  /** Every request that has reached the target. */
  readonly sent: Request[] = [];
  readonly #stages: Stage[] = [];
  readonly #told: Parameters<Stage["acknowledged"]>[] = [];
  readonly #workers: Worker[] = [];
  #calls = 0;

  constructor(private readonly parts: Parts) {}

  async run(): Promise<void> {
    const { world, host, seconds, startWorker } = this.parts;
    const workers = this.#workers;
    workers.push(...Array.from({ length: WORKERS }, startWorker));
    await Promise.all(workers.map(({ ready }) => ready));
    this.#openScope();
    world.faulty = true;
    world.after(seconds * 1000, () => (world.faulty = false));
    await Promise.all([this.#breakStore(), this.#answer(), ...workers.map((_, slot) => this.#work(slot))]);

    world.log("faults have stopped");
    // Long enough for every lease to run out, and every late request to land.
    await world.sleep(LEASE_MS * 8);
    await host.firewall.reconcile();
    const left = [...this.#stages];
    const finish = async (worker: Worker) => {
      for (let stage = left.pop(); stage; stage = left.pop()) {
        await windDown(stage, host, (intent) => this.#pursue(worker, [{ stage, intent }]));
        await closeMissions(stage, host);
      }
    };
    await Promise.all(workers.map(finish));
    await this.#audit();
  }

  #openScope(): void {
    const { world, target, host } = this.parts;
    const scope = `s${this.#stages.length + 1}`;
    const missions = world.random.pick([["m1"], ["m1", "m2"]]);
    const stage: Stage = {
      world,
      target,
      features: {},
      scopes: [scope],
      missions,
      intents: drawIntents(world.random, [scope], missions, {}),
      temper: drawTemper(world.random),
      requests: [],
      receipts: new Set(),
      acknowledged: (...told) => this.#told.push(told),
    };
    this.#stages.push(stage);
    world.watch(
      new Desk(stage, host, scope).declareCapacity().catch((error) => {
        // The scope's jobs are then refused, which is an outcome like any other.
        if (error.code !== "store_unavailable") throw error;
      }),
    );
  }

  /** Keeps one slot filled with a worker, which makes a few calls and is then killed. */
  async #work(slot: number): Promise<void> {
    const { world, kills, startWorker } = this.parts;
    const { random } = world;
    while (world.faulty) {
      const worker = this.#workers[slot];
      for (let left = random.between(0, 2); worker.alive && world.faulty; left--) {
        worker.doomed = left <= 0;
        await this.#pursue(worker, this.#nextCalls());
      }
      if (worker.alive) return;
      if (world.counts["fault.kill"] >= kills) world.faulty = false;
      this.#workers[slot] = startWorker();
      await this.#workers[slot].ready;
    }
  }

  /** Calls on one target take turns. So half of the time, each has a new target, and they can share commits. */
  #nextCalls(): Call[] {
    const { random } = this.parts.world;
    const spread = random.chance(0.5);
    return Array.from({ length: random.pick(AT_ONCE) }, () => {
      if (++this.#calls % CALLS_PER_SCOPE === 0) this.#openScope();
      const stage = random.pick(this.#stages.slice(-2));
      if (!spread) return { stage, intent: nextIntent(random, stage.intents) };
      const intent: Intent = {
        kind: random.pick(["pay", "pay", "ship", "backup"]),
        params: { cell: `new${this.#calls}`, amount: random.pick([1, 1, 2, 3]) },
        context: { scope: stage.scopes[0], mission: random.pick(stage.missions), key: `n${this.#calls}` },
      };
      stage.intents.push(intent);
      return { stage, intent };
    });
  }

  async #pursue(worker: Worker, calls: readonly Call[]): Promise<void> {
    const replies = worker.call(calls.map(({ intent }) => intent));
    await Promise.all(replies.map(async (reply, index) => this.#hear(worker, calls[index], await reply)));
  }

  async #hear(worker: Worker, { stage, intent }: Call, reply): Promise<void> {
    const { world } = stage;
    if (!reply) return;
    hear(stage, worker.name, intent, reply);
    const { status, message } = reply.outcome;
    if (status !== "store_unavailable") return;
    // No fault here can cause these. They mean that two writers were in one scope at once.
    world.check(!/constraint|deadlock/i.test(message), "isolation", message);
    const cause = Object.keys(STORE_ERRORS).find((name) => STORE_ERRORS[name].test(message));
    world.count(`store_error.${cause ?? "other"}`);
    await world.sleep(400);
  }

  async #answer(): Promise<void> {
    const { world, host } = this.parts;
    while (world.faulty) {
      const stage = world.random.pick(this.#stages.slice(-3));
      await new Desk(stage, host, stage.scopes[0]).visit();
      await world.sleep(world.random.between(5, 60));
    }
  }

  async #breakStore(): Promise<void> {
    const { world, store } = this.parts;
    const { random } = world;
    const pids = () => this.#workers.filter(({ alive }) => alive).map(({ pid }) => pid);
    for (let round = 1; world.faulty; round++) {
      for (const [name, fault] of Object.entries(store.faults)) {
        await world.sleep(round === 1 ? 500 : random.between(2000, 6000));
        if (!world.faulty) return;
        world.log(`store: FAULT ${name}`);
        world.count(`fault.${name}`);
        // Now and then for longer than any call waits for a lock.
        await fault(() => world.sleep(round % 8 === 0 ? 11_000 : random.between(300, 1000)), pids);
      }
    }
  }

  /** Gives the model what the store has kept through it all, beside what the target and the callers saw. */
  async #audit(): Promise<void> {
    const { world, target, host } = this.parts;
    const model = new Model(world, target, {});
    for (const { scopes } of this.#stages) {
      for await (const event of host.firewall.history({ scope: scopes[0] })) {
        world.checkNoSecret(JSON.stringify(event), "an event");
        // Two clocks that agree may still round one moment differently.
        model.observe({ ...event, writer: PLAIN_POLICY }, event.at - 1);
      }
    }
    for (const request of this.sent) model.dispatched(request);
    for (const told of this.#told) model.acknowledged(...told);
    for (const stage of this.#stages) await checkEnding(stage, model, host.firewall);
  }
}
