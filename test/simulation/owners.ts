import { isDeepStrictEqual } from "node:util";
import { owner, SpragError } from "sprag";
import { CAPACITY, OWNER, OWNER_KEY } from "./catalogue.js";
import type { Books } from "./model/books.js";
import type { Host, Stage } from "./stage.js";

/** What an owner may be told for acting on a view that has gone out of date, or while the store is down. */
const EXPECTED = [
  "store_unavailable",
  "digest_mismatch",
  "request_closed",
  "attempt_live",
  "attempt_settled",
  "mission_unresolved",
];

/** An owner in one scope. Whatever the firewall acknowledges to one must be durable. */
export class Desk {
  readonly #owner;

  constructor(
    private readonly stage: Stage,
    private readonly host: Host,
    private readonly scope: string,
  ) {
    this.#owner = stage.features.signed
      ? owner(host.firewall, OWNER, { scope, key: OWNER_KEY })
      : owner(host.firewall, host.process.name, { scope });
  }

  /** One visit, at which the owner does what there is to do, and sometimes more. */
  async visit(): Promise<void> {
    const { stage, host, scope } = this;
    const { random } = stage.world;
    const sometimes = async (probability: number, list: () => unknown, act: (item) => Promise<void>) => {
      const items = random.chance(probability) ? await list() : [];
      if (items.length > 0) await act(random.pick(items));
    };
    try {
      if (random.chance(0.15)) await host.firewall.reconcile({ scope });
      if (random.chance(stage.temper.resolves)) await this.resolveOne();
      for (const request of await this.#owner.pending()) {
        await host.process.step("deciding", random.between(0, 30));
        await (random.chance(stage.temper.denies) ? this.#deny(request) : this.approve(request));
      }
      // A change of mind, about a request that may be approved, running or done by now.
      await sometimes(
        stage.temper.denies / 3,
        () => stage.requests.filter((one) => one.scope === scope),
        (one) => this.#deny(one),
      );
      await sometimes(0.12, this.#owner.denials, ({ id }) => this.#lift(id));
      await sometimes(
        stage.features.signed ? 0.3 : 0.12,
        () => stage.intents,
        ({ kind }) => this.#grant(kind),
      );
      await sometimes(0.08, this.#owner.grants, ({ id }) => this.#revoke(id));
      await sometimes(
        0.01,
        () => stage.missions,
        (mission) => this.close(mission),
      );
    } catch (error) {
      if (!(error instanceof SpragError) || !EXPECTED.includes(error.code)) throw error;
      stage.world.count(`owner_refused.${error.code}`);
    }
  }

  declareCapacity(): Promise<void> {
    return this.#owner.setCapacity({ budget: { capacity: CAPACITY } });
  }

  async approve({ id, digest }): Promise<void> {
    await this.#owner.approve(id, { digest });
    this.#acknowledged(`the approval of ${id}`, ({ approvals }) => approvals.get(id)?.digest === digest);
  }

  /** It returns false if no request was pending. */
  async approveAll(): Promise<boolean> {
    const pending = await this.#owner.pending();
    for (const request of pending) await this.approve(request);
    return pending.length > 0;
  }

  /** Resolves any one attempt, since an owner need not take them in order. It returns false if there is none. */
  async resolveOne(): Promise<boolean> {
    const { world, target, receipts } = this.stage;
    const unresolved = await this.#owner.unresolved();
    world.checkNoSecret(JSON.stringify(unresolved), "an unresolved attempt");
    if (unresolved.length === 0) return false;
    const { id } = world.random.pick(unresolved);
    const applied = target.bar(id);
    const { receipt } = await this.#owner.resolve(id, { applied });
    if (receipt) receipts.add(receipt);
    else world.count("reached.signed_later");
    const status = applied ? "unverified" : "failed";
    this.#acknowledged(`the resolution of ${id}`, ({ attempts }) => attempts.get(id)?.status === status);
    return true;
  }

  async close(mission: string): Promise<void> {
    await this.#owner.closeMission(mission);
    this.#acknowledged(`the closing of ${mission}`, ({ closed }) => closed.has(mission));
  }

  async #deny({ id, digest, effect }): Promise<void> {
    const { random } = this.stage.world;
    const cover = random.pick([
      undefined,
      undefined,
      "target",
      effect.params.amount && { amount: { min: 2 } },
    ]);
    const everywhere = random.chance(0.2);
    const denial = await this.#owner.deny(id, { digest, reason: "No.", cover, everywhere });
    this.#acknowledged(`the denial of ${id}`, ({ denials }) => {
      const kept = denials.get(denial.id);
      return isDeepStrictEqual([kept?.requestId, kept?.cover, kept?.everywhere], [id, cover, everywhere]);
    });
  }

  async #lift(id: string): Promise<void> {
    await this.#owner.lift(id);
    this.#acknowledged(`the lifting of ${id}`, ({ denials }) => denials.get(id)?.lifted);
  }

  async #grant(effect: string): Promise<void> {
    const { world, missions } = this.stage;
    const { random } = world;
    const until = world.now + random.between(300, 2000);
    try {
      const { id } = await this.#owner.grant({
        effect,
        where: random.pick([undefined, { amount: { max: 3 } }]),
        mission: random.pick([undefined, ...missions]),
        maxUses: random.between(1, 2),
        until,
      });
      this.#acknowledged(`the grant ${id}`, ({ grants }) => grants.has(id));
    } catch (error) {
      // A paused owner's grant may have ended before it is given.
      if (error.code !== "invalid_argument" || world.now < until) throw error;
    }
  }

  async #revoke(id: string): Promise<void> {
    await this.#owner.revoke(id);
    this.#acknowledged(`the revoking of ${id}`, ({ grants }) => grants.get(id)?.revoked);
  }

  #acknowledged(what: string, isKept: (books: Books) => unknown): void {
    this.stage.acknowledged(this.scope, what, isKept);
  }
}
