import type { Runtime } from "@sprag/core";
import { LEASE_MS } from "./catalogue.js";
import type { World } from "./world.js";

/** One life of a simulated process. Paused, it runs nothing, not even timers. Killed, it never runs again. */
export class Process {
  alive = true;
  /** How many of its agents' calls are under way. */
  calls = 0;
  readonly runtime: Runtime;
  #pausedUntil = 0;

  constructor(
    readonly world: World,
    readonly name: string,
    private readonly onCrash: () => void,
  ) {
    this.runtime = {
      now: () => world.now,
      elapsed: () => world.now,
      sleep: (ms, signal) =>
        new Promise((resolve) => {
          this.#later(signal?.aborted ? 0 : ms, resolve);
          signal?.addEventListener("abort", () => this.#later(0, resolve));
        }),
      later: (ms, task) => {
        let cancelled = false;
        this.#later(ms, () => cancelled || task());
        return () => {
          cancelled = true;
        };
      },
      id: (prefix) => `${prefix}_${world.tick()}`,
      random: () => world.random.next(),
    };
  }

  /** An await at which the process may be paused or killed. */
  async step(where: string, ms: number = this.world.random.between(0, 3)): Promise<void> {
    if (this.alive && this.world.strikes("crash", `${this.name} ${where}`)) this.crash();
    if (this.alive && this.world.strikes("pause", `${this.name} ${where}`)) this.pause();
    await this.runtime.sleep(ms);
  }

  /** Waits like `step`, but ends even if the process dies, so that the database can roll back for it. */
  outlast(ms: number): Promise<void> {
    return new Promise((resolve) => this.#whenAwake(ms, resolve));
  }

  pause(): void {
    this.#pausedUntil = this.world.now + this.world.random.between(LEASE_MS / 4, LEASE_MS * 3);
  }

  get paused(): boolean {
    return this.world.now < this.#pausedUntil;
  }

  crash(): void {
    this.alive = false;
    this.onCrash();
  }

  #later(ms: number, task: () => void): void {
    this.#whenAwake(ms, () => this.alive && task());
  }

  #whenAwake(ms: number, task: () => void): void {
    const { world } = this;
    world.after(ms, () => (this.paused ? this.#whenAwake(this.#pausedUntil - world.now, task) : task()));
  }
}
