import type { ApprovalRequest, Denial, Grant } from "@sprag/core";
import type { Resources } from "@sprag/kernel";
import { denials, grants, requests, type Transaction } from "@sprag/ledger";
import { A_FLAG, A_NAME, A_TEXT, ANYTHING, checkFields } from "../arguments.js";
import { signedReceipt } from "../attempt/receipt.js";
import { DEFAULT_NAME } from "../call/context.js";
import { engineOf, type Firewall, type ScopeFilter } from "../firewall.js";
import { setCapacity } from "../portfolio/capacity.js";
import { approve, type DenyOptions, deny, notFound } from "./answers.js";
import { type GrantOptions, grant, revoke } from "./grants.js";
import { closeMission, resolve, type UnresolvedAttempt, unresolved } from "./unresolved.js";

/** What an owner's `resolve` settled. */
export interface Resolution {
  readonly attemptId: string;
  readonly status: "unverified" | "failed";
  /** Absent where this process has no signing key. The receipt is then signed by the next one that has. */
  readonly receipt?: string;
}

/** What a person with authority can do in one scope. Each action is recorded under the owner's name. */
export interface Owner {
  /** The requests that wait for an answer, oldest first. */
  pending(): Promise<ApprovalRequest[]>;
  /**
   * Lets one attempt with this digest run. It runs nothing by itself.
   *
   * @throws SpragError `digest_mismatch` for an old or wrong digest, `request_closed` or `not_found`.
   */
  approve(requestId: string, options: { readonly digest: string }): Promise<ApprovalRequest>;
  /**
   * Refuses the effect until the denial is lifted, however it is reworded, and voids an unspent approval.
   *
   * @throws SpragError `digest_mismatch` for a digest that the request never had, or `not_found`.
   */
  deny(requestId: string, options: DenyOptions): Promise<Denial>;
  /** The denials that stand, oldest first. */
  denials(): Promise<Denial[]>;
  lift(denialId: string): Promise<void>;
  /** A standing approval. It answers a rule's `ask`, and never overrides a block. */
  grant(options: GrantOptions): Promise<Grant>;
  /** The grants that can still be used, oldest first. */
  grants(): Promise<Grant[]>;
  revoke(grantId: string): Promise<void>;
  /** The attempts that may or may not have happened, oldest first. */
  unresolved(): Promise<UnresolvedAttempt[]>;
  /**
   * Settles an unresolved attempt on the owner's word: as `unverified` if it `applied`, and else as `failed`.
   *
   * @throws SpragError `attempt_live` under a live lease, `attempt_settled` or `not_found`.
   */
  resolve(attemptId: string, options: { readonly applied: boolean }): Promise<Resolution>;
  /**
   * Declares the scope's resources. With `resetSpent`, what finished obligations used stops counting.
   *
   * @throws SpragError `invalid_portfolio`
   */
  setCapacity(resources: Resources, options?: { readonly resetSpent?: boolean }): Promise<void>;
  /**
   * Blocks new calls in a mission.
   *
   * @throws SpragError `mission_unresolved`; or, with `requireVerified`, `mission_unverified`.
   */
  closeMission(mission: string, options?: { readonly requireVerified?: boolean }): Promise<void>;
}

/**
 * Acts as an owner. It authenticates nobody: call it only from code that the agent cannot reach.
 *
 * @example
 * const [request] = await owner(firewall, "ana").pending();
 * await owner(firewall, "ana").approve(request.id, { digest: request.digest });
 */
export function owner(firewall: Firewall, name: string, options: ScopeFilter = {}): Owner {
  const engine = engineOf(firewall);
  checkFields("owner", { name }, { name: A_NAME }, { required: ["name"] });
  checkFields("owner", options, { scope: A_NAME });
  const scope = options.scope ?? DEFAULT_NAME;
  const newId = engine.runtime.id;
  const about = <T>(action: string, id: string, work: (tx: Transaction) => Promise<T>): Promise<T> => {
    checkFields(action, { id }, { id: A_NAME }, { required: ["id"] });
    return engine.write(scope, work);
  };

  return {
    pending: () => engine.read(scope, (tx) => requests.withStatus(tx, "pending")),
    denials: () => engine.read(scope, denials.standing),
    grants: () =>
      engine.read(scope, async (tx) => (await grants.live(tx)).filter(({ uses, maxUses }) => uses < maxUses)),
    unresolved: () => engine.read(scope, unresolved),

    async approve(id, answer) {
      checkFields("approve", answer, { digest: A_NAME }, { required: ["digest"] });
      return about("approve", id, (tx) => approve(tx, name, id, answer.digest));
    },

    async deny(id, answer) {
      checkFields(
        "deny",
        answer,
        { digest: A_NAME, reason: A_TEXT, cover: ANYTHING, everywhere: A_FLAG },
        { required: ["digest", "reason"] },
      );
      return about("deny", id, (tx) => deny(tx, name, id, newId("den"), answer));
    },

    lift: async (id) =>
      about("lift", id, async (tx) => {
        const found = await denials.get(tx, id);
        if (!found) throw notFound(tx, "denial", id);
        if (!found.lifted) await denials.lift(tx, found.denial, name);
      }),

    grant: (given) => engine.write(scope, (tx) => grant(tx, name, newId("grt"), given)),
    revoke: async (id) => about("revoke", id, (tx) => revoke(tx, name, id)),

    async resolve(attemptId, word) {
      checkFields("resolve", word, { applied: A_FLAG }, { required: ["applied"] });
      const { receipt } = await about("resolve", attemptId, (tx) =>
        resolve(engine, tx, name, attemptId, word.applied),
      );
      const signable = receipt && (receipt.signature !== null || engine.signer);
      return {
        attemptId,
        status: word.applied ? "unverified" : "failed",
        ...(signable && { receipt: await signedReceipt(engine, scope, receipt) }),
      };
    },

    async setCapacity(resources, period = {}) {
      checkFields("setCapacity", period, { resetSpent: A_FLAG });
      await engine.write(scope, (tx) =>
        setCapacity(tx, engine.policy, name, resources, period.resetSpent ?? false),
      );
    },

    async closeMission(mission, terms = {}) {
      checkFields("closeMission", terms, { requireVerified: A_FLAG });
      await about("closeMission", mission, (tx) =>
        closeMission(tx, name, mission, terms.requireVerified ?? false),
      );
    },
  };
}
