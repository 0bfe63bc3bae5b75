import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { LEASE_MS } from "../simulation/catalogue.js";
import type { Intent } from "../simulation/intents.js";
import type { Steps } from "../simulation/stage.js";
import type { World } from "../simulation/world.js";
import { STORE_TIMEOUT_MS } from "./stores.js";

/** One life of a real worker process. Only this object signals it, through its own handle. */
export class Worker implements Steps {
  /** Resolves to false if the process ends first. */
  readonly ready: Promise<boolean>;
  readonly exited: Promise<unknown>;
  alive = true;
  /** It is killed during its next call, or one soon after. */
  doomed = false;
  readonly #child: ChildProcess;
  /** Those who wait for a reply, by its id. */
  readonly #waiting = new Map<number | string, (reply?: object) => void>();
  /** The attempts that it has claimed, and whose calls have not ended. */
  readonly #held = new Set<string>();
  #stopped = false;
  #lastId = 0;

  constructor(
    private readonly world: World,
    readonly name: string,
    program: string,
    settings: { store: string; timeoutMs?: number; port: number },
  ) {
    const env = { CHAOS: JSON.stringify({ ...settings, name }) };
    this.#child = fork(program, { env, execArgv: [], stdio: ["ignore", "ignore", "pipe", "ipc"] });
    let output = "";
    this.#child.stderr.on("data", (chunk) => {
      output += chunk;
    });
    this.#child.on("message", (message) => this.#hear(message));
    this.exited = once(this.#child, "close").then(([code, signal]) => {
      world.check(
        !this.alive,
        "unexpected_error",
        `${name} ended with ${code ?? signal}: ${output.slice(-1500)}`,
      );
      world.checkNoSecret(output, "a worker's output");
      this.alive = false;
      for (const resolve of this.#waiting.values()) resolve();
    });
    this.ready = this.#reply("ready").then(Boolean);
  }

  get pid(): number {
    return this.#child.pid;
  }

  /** Starts the calls together. Each gives what it ended in, or `undefined` if the worker died first. */
  call(intents: readonly Intent[]): Promise<object | undefined>[] {
    const { world } = this;
    if (!this.alive) return [];
    const calls = intents.map(({ kind, params, context }) => ({ id: ++this.#lastId, kind, params, context }));
    // A message to a process that has just died is lost, and `exited` reports the death.
    this.#child.send(calls, () => {});
    return calls.map(({ id }) => {
      if (this.#waiting.size > 0) world.count("together.calls");
      world.after(
        world.random.between(0, 60),
        () => this.#waiting.has(id) && this.#strike("at some moment of a call"),
      );
      return this.#reply(id);
    });
  }

  /** The target has a request of this worker's in hand. The request goes on, whatever becomes of the worker. */
  async step(where: string, ms = 0): Promise<void> {
    if (this.#held.size > 0) this.#strike(where);
    if (ms > 0) await this.world.sleep(ms);
  }

  end(): Promise<unknown> {
    this.alive = false;
    this.#child.kill("SIGKILL");
    return this.exited;
  }

  #reply(id: number | string): Promise<object | undefined> {
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  #hear({ claimed, shared, id, ...reply }): void {
    if (claimed) {
      this.#held.add(claimed);
      this.#strike("after its claim");
    } else if (shared) {
      this.world.count("together.commits");
      if (new Set(shared).size > 1) this.world.count("together.commits_across_scopes");
    } else {
      this.#waiting.get(id)(reply);
      this.#waiting.delete(id);
      if (reply.started) this.#held.delete(reply.outcome.attemptId);
      if (this.#waiting.size === 0) this.#held.clear();
    }
  }

  #strike(where: string): void {
    const { world } = this;
    const { random } = world;
    if (!world.faulty || !this.alive || this.#stopped) return;
    if (this.doomed && random.chance(this.#held.size > 0 ? 0.25 : 0.08)) {
      world.log(`${this.name} ${where}: FAULT kill -9`);
      world.count("fault.kill");
      if (this.#held.size > 0) world.count("fault.kill_after_claim");
      if (this.#waiting.size > 1) world.count("together.kills");
      this.end();
    } else if (random.chance(0.04)) {
      world.log(`${this.name} ${where}: FAULT SIGSTOP`);
      world.count("fault.stop");
      this.#stopped = this.#child.kill("SIGSTOP");
      world.after(random.chance(0.05) ? STORE_TIMEOUT_MS * 0.75 : random.between(50, LEASE_MS * 4), () => {
        this.#stopped = false;
        this.#child.kill("SIGCONT");
      });
    }
  }
}
