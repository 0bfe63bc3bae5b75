import type { Random } from "./random.js";

/** How likely each fault is at each point where it can strike, before a history scales it. */
const FAULT_RATES = {
  crash: 0.006,
  pause: 0.015,
  crash_in_transaction: 0.0005,
  pause_in_transaction: 0.001,
  store_error: 0.001,
  store_outage: 0.002,
  lost_commit: 0.02,
  lost_commit_reply: 0.04,
  late_commit: 0.02,
  slow_listener: 0.03,
  abort: 0.04,
  read_error: 0.04,
  slow_read: 0.06,
  target_refuses: 0.1,
  target_drops: 0.18,
  target_applies_late: 0.2,
  target_loses_reply: 0.1,
  target_is_slow: 0.1,
  target_ends_badly: 0.03,
  target_pretends: 0.03,
  outside_write: 0.1,
};

export type Fault = keyof typeof FAULT_RATES;
export const FAULTS = Object.keys(FAULT_RATES) as Fault[];

export const SECRET = "s3cret-";

export interface Violation {
  readonly check: string;
  readonly message: string;
}

/** One run's chance, faults and record. Its time is simulated in a history, and real in a chaos run. */
export abstract class World {
  readonly trace: string[] = [];
  readonly counts: Record<string, number> = {};
  faulty = false;
  violation: Violation | undefined;
  readonly #rates: Record<string, number> = {};

  /** Each fault's rate is multiplied by its `scale`. */
  constructor(
    readonly random: Random,
    scale: (fault: Fault) => number,
  ) {
    for (const fault of FAULTS) this.#rates[fault] = FAULT_RATES[fault] * scale(fault);
  }

  abstract get now(): number;
  /** A number that never falls, by which the model orders reads and events. */
  abstract tick(): number;
  abstract after(ms: number, run: () => void): void;

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  watch(work: Promise<unknown>): void {
    work.catch((error) => this.check(false, "unexpected_error", String(error?.stack ?? error)));
  }

  strikes(fault: Fault, where: string): boolean {
    if (!this.faulty || !this.random.chance(this.#rates[fault] ?? 0)) return false;
    this.count(`fault.${fault}`);
    this.log(`${where}: FAULT ${fault}`);
    return true;
  }

  count(name: string): void {
    this.counts[name] = (this.counts[name] ?? 0) + 1;
  }

  log(line: string): void {
    if (!this.violation) this.trace.push(`${new Date(this.now).toISOString().slice(14, -1)} ${line}`);
  }

  /** Keeps the first failure. It does not throw, because the code under test might catch that. */
  check(holds: unknown, check: string, message: string): void {
    if (holds || this.violation) return;
    this.log(`VIOLATION ${check}: ${message}`);
    this.violation = { check, message };
  }

  checkNoSecret(text: string | Buffer, where: string): void {
    this.check(!text.includes(SECRET), "secret", `a secret is in ${where}`);
  }
}
