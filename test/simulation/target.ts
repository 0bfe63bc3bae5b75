import { NotApplied } from "sprag";
import { Ended, IDEMPOTENT, LEASE_MS } from "./catalogue.js";
import type { Steps } from "./stage.js";
import type { World } from "./world.js";

export interface Request {
  readonly scope: string;
  readonly kind: string;
  readonly attemptId: string;
  readonly fence: number;
  /** The caller's own name for the operation, where it gave a key. */
  readonly operation: string | undefined;
  readonly params: { readonly cell: string; readonly amount: number; readonly password?: string };
}

/** The system that effects act on. */
export class Target {
  /** The attempts that took effect. */
  readonly applied = new Set<string>();
  /** The cells that something other than the firewall has written. */
  readonly meddled = new Set<string>();
  /** What each read for an attempt showed, and when. */
  readonly reads = new Map<string, { total: number; tick: number }[]>();
  onApply: (request: Request) => void = () => {};
  readonly #totals = new Map<string, number>();
  readonly #operations = new Set<string>();
  readonly #barred = new Set<string>();

  constructor(private readonly world: World) {}

  async read(process: Steps, { cell, password }, { idempotencyKey, context }) {
    const { world } = this;
    await process.step("before reading the target");
    if (world.strikes("read_error", process.name)) throw new Error(`The read failed for ${password}.`);
    const seen = { total: this.#totals.get(`${context.scope}/${cell}`) ?? 0, tick: world.tick() };
    this.reads.set(idempotencyKey, [...(this.reads.get(idempotencyKey) ?? []), seen]);
    const slow = world.strikes("slow_read", process.name);
    await process.step("after reading the target", slow ? world.random.between(20, LEASE_MS * 2) : undefined);
    return { ...seen, ...(password && { loggedInWith: password }) };
  }

  /** Every reply names its fence, so that the model can tell whose reply settled an attempt. */
  async send(process: Steps, request: Request): Promise<object> {
    const { world } = this;
    const where = `target, for ${request.attemptId}`;
    const about = `fence ${request.fence}, password ${request.params.password}`;
    if (request.params.password) world.count("reached.secret_sent");
    await process.step("before sending");
    if (world.strikes("target_is_slow", where)) await world.sleep(world.random.between(50, LEASE_MS * 2));

    let error: Error | undefined;
    if (world.strikes("target_refuses", where)) {
      error = new NotApplied(`Refused: ${about}`);
    } else if (world.strikes("target_drops", where)) {
      error = new Error(`Timed out: ${about}`);
    } else if (world.strikes("target_applies_late", where)) {
      world.after(world.random.between(5, LEASE_MS * 4), () => this.#apply(request));
      error = new Error(`Timed out: ${about}`);
    } else if (world.strikes("target_ends_badly", where)) {
      if (world.random.chance(0.5)) this.#apply(request);
      error = new Ended(`Exited with 1: ${about}`);
    } else if (world.strikes("target_pretends", where)) {
      // It has answered for this key, so it drops an earlier copy that arrives late.
      this.#barred.add(request.attemptId);
    } else if (!this.#apply(request)) {
      error = new NotApplied(`Barred: ${about}`);
    } else if (world.strikes("target_loses_reply", where)) {
      error = new Error(`Reset: ${about}`);
    }
    await process.step("after sending");
    if (error) throw error;
    return { done: about };
  }

  /**
   * What an owner must do before `resolve`: make the target refuse the attempt from now on, and learn whether
   * it has applied. Without the first, "not applied" is only a guess, since the request may be on its way.
   */
  bar(attemptId: string): boolean {
    this.#barred.add(attemptId);
    return this.applied.has(attemptId);
  }

  writeFromOutside(scope: string, cell: string, amount: number): void {
    this.meddled.add(`${scope}/${cell}`);
    this.#add(scope, cell, amount);
  }

  #apply(request: Request): boolean {
    const { world } = this;
    const { scope, kind, attemptId, operation, params } = request;
    if (IDEMPOTENT.includes(kind) && this.applied.has(attemptId)) {
      world.count("reached.resend_deduplicated");
      return true;
    }
    if (this.#barred.has(attemptId)) {
      world.count("reached.barred_request_refused");
      return false;
    }
    world.check(!this.applied.has(attemptId), "at_most_once", `${attemptId} applied twice`);
    world.check(!operation || !this.#operations.has(operation), "at_most_once", `${operation} applied twice`);
    this.applied.add(attemptId);
    if (operation) this.#operations.add(operation);
    world.count("reached.applied");
    world.log(`target applies ${attemptId}`);
    this.#add(scope, params.cell, params.amount);
    this.onApply(request);
    return true;
  }

  #add(scope: string, cell: string, amount: number): void {
    const name = `${scope}/${cell}`;
    this.#totals.set(name, (this.#totals.get(name) ?? 0) + amount);
  }
}
