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
  #stopped = false;
  #holding = false;
  #onReply: (reply?: object) => void = () => {};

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
    this.#child.on("message", (message) => {
      if (!message.claimed) return this.#onReply(message);
      this.#holding = true;
      this.#strike("after its claim");
    });
    this.exited = once(this.#child, "close").then(([code, signal]) => {
      world.check(
        !this.alive,
        "unexpected_error",
        `${name} ended with ${code ?? signal}: ${output.slice(-1500)}`,
      );
      world.checkNoSecret(output, "a worker's output");
      this.alive = false;
      this.#onReply();
    });
    this.ready = this.#reply().then(Boolean);
  }

  get pid(): number {
    return this.#child.pid;
  }

  /** What the call ended in, or `undefined` if the worker died first. */
  async call({ kind, params, context }: Intent): Promise<object | undefined> {
    const { world } = this;
    if (!this.alive) return undefined;
    const reply = this.#reply();
    let running = true;
    // A message to a process that has just died is lost, and `exited` reports the death.
    this.#child.send({ kind, params, context }, () => {});
    world.after(world.random.between(0, 60), () => running && this.#strike("at some moment of a call"));
    const result = await reply;
    running = this.#holding = false;
    return result;
  }

  /** The target has a request of this worker's in hand. The request goes on, whatever becomes of the worker. */
  async step(where: string, ms = 0): Promise<void> {
    if (this.#holding) this.#strike(where);
    if (ms > 0) await this.world.sleep(ms);
  }

  end(): Promise<unknown> {
    this.alive = false;
    this.#child.kill("SIGKILL");
    return this.exited;
  }

  #reply(): Promise<object | undefined> {
    return new Promise((resolve) => {
      this.#onReply = resolve;
    });
  }

  #strike(where: string): void {
    const { world } = this;
    const { random } = world;
    if (!world.faulty || !this.alive || this.#stopped) return;
    if (this.doomed && random.chance(this.#holding ? 0.25 : 0.08)) {
      world.log(`${this.name} ${where}: FAULT kill -9`);
      world.count("fault.kill");
      if (this.#holding) world.count("fault.kill_after_claim");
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
