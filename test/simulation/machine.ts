import { openFirewallOn } from "@sprag/builtins";
import { Store } from "@sprag/ledger";
import { defineEffects, LEASE_MS, OWNERS, type PolicyVariant, workerOptions } from "./catalogue.js";
import { type Database, isInjected } from "./database.js";
import { policyOf } from "./features.js";
import type { HookMessage } from "./hooks.js";
import type { Model } from "./model/model.js";
import { Process } from "./process.js";
import type { Host, Stage } from "./stage.js";

export interface SimulatedStage extends Stage {
  readonly database: Database;
  readonly model: Model;
  readonly mailbox: HookMessage[];
  readonly runs: { scope: string; id: string }[];
  /** The version of the policy that a process gets when it starts. */
  deployedVersion: number;
}

export interface SimulatedHost extends Host {
  readonly process: Process;
  readonly policy: PolicyVariant;
  readonly effects: ReturnType<typeof defineEffects>;
}

/** Runs `main` in a process, and again in a new one after each crash. */
export class Machine {
  process: Process;
  host: SimulatedHost;
  /** Resolves when a process reaches the end of `main`. */
  readonly finished: Promise<void>;

  /** A machine that is not a `worker` has no effects, policy or keys, like an owner's command line. */
  constructor(
    stage: SimulatedStage,
    name: string,
    { worker }: { worker: boolean },
    main: (host: SimulatedHost) => Promise<unknown>,
  ) {
    const { world } = stage;
    this.finished = new Promise((resolve) => {
      const start = async () => {
        this.process = new Process(world, name, () =>
          world.after(world.random.between(1, LEASE_MS), () => world.violation || world.watch(start())),
        );
        this.host = await open(stage, this.process, worker);
        await main(this.host);
        resolve();
      };
      world.watch(start());
    });
  }
}

async function open(
  { world, database, target, features, deployedVersion }: SimulatedStage,
  process: Process,
  worker: boolean,
): Promise<SimulatedHost> {
  const { runtime, name } = process;
  const effects = defineEffects((params, options) => target.read(process, params, options));
  const policy = policyOf(features, name, deployedVersion);
  const options = worker && {
    ...workerOptions(effects, policy),
    owners: features.signed ? OWNERS : undefined,
    async onEvent(event) {
      world.checkNoSecret(JSON.stringify(event), "an event");
      if (world.strikes("slow_listener", name))
        await process.step("listening", world.random.between(20, 400));
    },
  };
  for (;;) {
    try {
      const store = await Store.open(database.dialectFor(process, policy), { runtime, create: false });
      return { process, policy, effects, firewall: await openFirewallOn(runtime, { store, ...options }) };
    } catch (error) {
      if (!isInjected(error)) throw error;
      await runtime.sleep(100);
    }
  }
}
