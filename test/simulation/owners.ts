import { isDeepStrictEqual } from "node:util";
import { owner, SpragError } from "sprag";
import { ADMIN, CAPACITY, EVERYBODY, OWNER_KEYS } from "./catalogue.js";
import { type Books, isLocal } from "./model/books.js";
import { amendmentsOf } from "./model/requests.js";
import type { Host, Stage } from "./stage.js";

/** What an owner may be told for acting on a view that has gone out of date, or while the store is down. */
const EXPECTED = [
  "store_unavailable",
  "digest_mismatch",
  "request_closed",
  "attempt_live",
  "attempt_settled",
  "mission_unresolved",
  "not_an_approver",
];

/** An owner in one scope. Whatever the firewall acknowledges to one must be durable. */
export class Desk {
  readonly #owner;

  constructor(
    private readonly stage: Stage,
    private readonly host: Host,
    private readonly scope: string,
    name = stage.features.signed || stage.features.approvers ? ADMIN : host.process.name,
  ) {
    this.#owner = owner(host.firewall, name, {
      scope,
      key: stage.features.signed ? OWNER_KEYS[name] : undefined,
    });
  }

  /** One visit, at which the owner does what there is to do, and sometimes more. */
  async visit(): Promise<void> {
    const { stage, host, scope } = this;
    const { random } = stage.world;
    const sometimes = async (probability: number, list: () => unknown, act: (item) => Promise<void>) => {
      const items = random.chance(probability) ? await list() : [];
      if (items.length > 0) await act(random.pick(items)).catch(this.#refused);
    };
    const earlier = () => stage.requests.filter((one) => one.scope === scope);
    try {
      if (random.chance(0.15)) await host.firewall.reconcile({ scope });
      if (random.chance(stage.temper.resolves)) await this.resolveOne().catch(this.#refused);
      const mine = stage.features.approvers && random.chance(0.5);
      for (const request of await this.#owner.pending({ mine })) {
        await host.process.step("deciding", random.between(0, 30));
        await this.#answer(request).catch(this.#refused);
      }
      if (stage.features.answers) {
        // An answer may come from a page that was left open, long after its request has ended.
        await sometimes(0.15, earlier, (one) => this.#answer(one));
        await sometimes(0.06, earlier, ({ id }) => this.#withdraw(id));
        await sometimes(
          0.9,
          () => host.firewall.attention({ scope }),
          (entry) => this.#review(entry),
        );
      }
      // A change of mind, about a request that may be approved, running or done by now.
      await sometimes(stage.temper.denies / 3, earlier, (one) => this.#deny(one));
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
      this.#refused(error);
    }
  }

  readonly #refused = (error: unknown): void => {
    if (!(error instanceof SpragError) || !EXPECTED.includes(error.code)) throw error;
    this.stage.world.count(`owner_refused.${error.code}`);
  };

  async #answer(request): Promise<void> {
    const { world, features, temper } = this.stage;
    const { random } = world;
    if (random.chance(features.approvers ? temper.denies / 3 : temper.denies)) return this.#deny(request);
    if (!features.answers) return this.#approveAlone(request);
    if (random.chance(0.08)) return this.#decline(request);
    if (random.chance(0.3) && !isLocal(request.effect)) return this.#amend(request);
    if (random.chance(0.7)) return this.#approveAlone(request);
  }

  declareCapacity(): Promise<void> {
    return this.#owner.setCapacity({ budget: { capacity: CAPACITY } });
  }

  /** Has a request approved, by all whose word it needs. */
  async approve(request): Promise<void> {
    const { stage, host, scope } = this;
    if (!stage.features.answers) return this.#approveAlone(request);
    for (const name of stage.features.approvers ? EVERYBODY : [undefined])
      await new Desk(stage, host, scope, name).#approveAlone(request).catch(this.#refused);
  }

  async #approveAlone({ id, digest }): Promise<void> {
    await this.#owner.approve(id, { digest });
    this.#acknowledged(`the approval of ${id}`, ({ questions }) =>
      questions.get(id).approvedDigests.has(digest),
    );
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

  async #decline({ id, digest }): Promise<void> {
    await this.#owner.decline(id, { digest, reason: "Not this one." });
    this.#acknowledged(`the decline of ${id}`, ({ questions }) => questions.get(id).ending);
  }

  /** Sometimes the agent takes up the suggestion, with its old key or with none. */
  async #amend({ id, digest, effect, mission, key }): Promise<void> {
    const { world, intents } = this.stage;
    const { random } = world;
    const amount = random.pick([1, 1, 2, 3, 4, 4, 5].filter((other) => other !== effect.params.amount));
    const amended = await this.#owner.amend(id, { digest, params: { amount } }).catch((error) => {
      if (!error.message.includes("goes back to request")) throw error;
    });
    if (!amended) return;
    this.#acknowledged(`the amendment of ${id}`, ({ questions }) => questions.has(amended.id));
    this.stage.requests.push(amended);
    const intent = intents.find(
      ({ kind, params }) => kind === effect.type && params.cell === effect.params.cell,
    );
    if (!intent || random.chance(0.3)) return;
    const context = { scope: this.scope, mission, key: intent.context.key === key ? key : undefined };
    intents.push({ kind: intent.kind, params: { ...intent.params, amount }, context, request: amended });
  }

  /** This is the host's doing, and no owner's. */
  async #withdraw(id: string): Promise<void> {
    const { world } = this.stage;
    await this.host.firewall.withdraw(id, { scope: this.scope });
    const question = this.stage.model.books(this.scope).questions.get(id);
    // Withdrawing it again leaves no event. The model holds the firewall to its word from here on.
    if (question.mayBeWithdrawn) question.ending ??= "withdrawn";
    this.#acknowledged(`the withdrawal of ${id}`, (books) =>
      [books.questions.get(id), ...amendmentsOf(books, id)].every((one) => !one.isOpen(world.now)),
    );
  }

  async #review({ kind, id }): Promise<void> {
    if (kind !== "expired" && kind !== "lapsed") return;
    await this.#owner.review(id, { note: "Seen." }).catch((error) => {
      // Somebody may have denied it since.
      if (error.code !== "invalid_argument") throw error;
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
