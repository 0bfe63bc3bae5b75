import type { ApprovalRequest, Denial, Grant } from "@sprag/core";
import { A_FLAG, A_NAME, A_TEXT, ANYTHING, checkName, checkOptions } from "@sprag/core";
import type { Resources } from "@sprag/kernel";
import { grants, requests, type Transaction } from "@sprag/ledger";
import { type Jwk, signerOf, type TrustedOwners } from "@sprag/receipts";
import { signedReceipt } from "../attempt/receipt.js";
import { DEFAULT_NAME } from "../call/context.js";
import { engineOf, type Firewall, type ScopeFilter } from "../firewall.js";
import { setCapacity } from "../portfolio/capacity.js";
import { approve, type DenyOptions, deny, lift, notFound } from "./answers.js";
import { type GrantOptions, grant, revoke } from "./grants.js";
import { type Hand, handOf } from "./hand.js";
import type { OwnerKeys, Roster } from "./roster.js";
import { type OwnersVote, voteForOwners } from "./succession.js";
import { closeMission, resolve, review, type UnresolvedAttempt, unresolved } from "./unresolved.js";
import { liveGrants, openRequests, requestById, standingDenials } from "./vouched.js";

export interface OwnerOptions extends ScopeFilter {
  /** The owner's private JWK. On a ledger with `owners`, every action needs it, and no list does. */
  readonly key?: Jwk;
}

/** What an owner's `resolve` settled. */
export interface Resolution {
  readonly attemptId: string;
  readonly status: "unverified" | "failed";
  /** Absent where this process has no signing key. The receipt is then signed by the next one that has. */
  readonly receipt?: string;
}

/**
 * What a person with authority can do in one scope. Each action is recorded under the owner's name. On a ledger
 * with `owners` each is signed too, and throws `owner_unverified` without that owner's key.
 */
export interface Owner {
  /** The requests that wait for an answer, oldest first. */
  pending(): Promise<ApprovalRequest[]>;
  /**
   * One request, whatever its status.
   *
   * @throws SpragError `not_found`
   */
  request(requestId: string): Promise<ApprovalRequest>;
  /**
   * Lets one attempt with this digest run, once the request's `quorum` of owners has approved. Until then it stays
   * `pending`. It runs nothing by itself.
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
   * Takes a `mismatch` off the list of what needs attention. Its status and receipt stay.
   *
   * @throws SpragError `not_found`, or `invalid_argument` for any other status.
   */
  review(attemptId: string, options: { readonly note: string }): Promise<void>;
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
  /** The owners whose signatures count here, or `undefined` on a ledger whose owners do not sign. */
  owners(): Promise<OwnerKeys | undefined>;
  /**
   * Signs for replacing the ledger's owners, in every scope. It takes effect once more than half of the present
   * owners have signed for the same set. Only an owner's last vote counts, so the present set takes one back.
   *
   * @throws SpragError `invalid_key`, or `wrong_owners` on a ledger that has none.
   */
  setOwners(owners: TrustedOwners): Promise<OwnersVote>;
  /** Throws what an action would if this owner or key is not accepted. It changes nothing. */
  check(): Promise<void>;
}

/**
 * Acts as an owner. Unless the ledger has `owners`, it authenticates nobody: call it only from code that the agent
 * cannot reach.
 *
 * @example
 * const [request] = await owner(firewall, "ana").pending();
 * await owner(firewall, "ana", { key }).approve(request.id, { digest: request.digest });
 *
 * @throws SpragError `invalid_key` unless `key` is a private Ed25519 JWK.
 */
export function owner(firewall: Firewall, name: string, options: OwnerOptions = {}): Owner {
  const engine = engineOf(firewall);
  checkName("owner", "name", name);
  checkOptions("owner", options, { scope: A_NAME, key: ANYTHING });
  const scope = options.scope ?? DEFAULT_NAME;
  const newId = engine.runtime.id;
  const signer = options.key === undefined ? undefined : signerOf(options.key, "An owner's key");
  const look = <T>(work: (tx: Transaction, roster: Roster | undefined) => Promise<T>): Promise<T> =>
    engine.read(scope, async (tx) => work(tx, await engine.owners.current(tx)));
  type Action<T> = (tx: Transaction, hand: Hand) => Promise<T>;
  const act = <T>(work: Action<T>): Promise<T> =>
    engine.write(scope, async (tx) =>
      work(tx, handOf(engine, tx, await engine.owners.current(tx), name, signer)),
    );
  const about = <T>(action: string, id: string, work: Action<T>): Promise<T> => {
    checkName(action, "id", id);
    return act(work);
  };

  return {
    pending: () =>
      look(async (tx, roster) => openRequests(tx, roster, await requests.withStatus(tx, "pending"))),
    denials: () => look(standingDenials),
    grants: () =>
      look(async (tx, roster) =>
        (await liveGrants(tx, roster, await grants.live(tx))).filter(({ uses, maxUses }) => uses < maxUses),
      ),
    unresolved: () => look(unresolved),
    owners: () => look(async (_, roster) => structuredClone(roster?.owners)),
    check: () => look(async (tx, roster) => void handOf(engine, tx, roster, name, signer)),
    setOwners: async (next) => voteForOwners(engine, name, signer, next),

    async request(id) {
      checkName("request", "id", id);
      return look(async (tx, roster) => {
        const request = await requestById(tx, roster, id);
        if (!request) throw notFound(tx, "request", id);
        return request;
      });
    },

    async approve(id, answer) {
      checkOptions("approve", answer, { digest: A_NAME }, ["digest"]);
      return about("approve", id, (tx, hand) => approve(tx, hand, id, answer.digest));
    },

    async deny(id, answer) {
      checkOptions("deny", answer, { digest: A_NAME, reason: A_TEXT, cover: ANYTHING, everywhere: A_FLAG }, [
        "digest",
        "reason",
      ]);
      return about("deny", id, (tx, hand) => deny(tx, hand, id, newId("den"), answer));
    },

    lift: async (id) => about("lift", id, (tx, hand) => lift(tx, hand, id)),
    grant: (given) => act((tx, hand) => grant(tx, hand, newId("grt"), given)),
    revoke: async (id) => about("revoke", id, (tx, hand) => revoke(tx, hand, id)),

    async review(attemptId, word) {
      checkOptions("review", word, { note: A_TEXT }, ["note"]);
      await about("review", attemptId, (tx, hand) => review(tx, hand, attemptId, word.note));
    },

    async resolve(attemptId, word) {
      checkOptions("resolve", word, { applied: A_FLAG }, ["applied"]);
      const { receipt } = await about("resolve", attemptId, (tx, hand) =>
        resolve(engine, tx, hand, attemptId, word.applied),
      );
      const signable = receipt && (receipt.signature !== null || engine.signer);
      return {
        attemptId,
        status: word.applied ? "unverified" : "failed",
        ...(signable && { receipt: await signedReceipt(engine, scope, receipt) }),
      };
    },

    async setCapacity(resources, period = {}) {
      checkOptions("setCapacity", period, { resetSpent: A_FLAG });
      await act((tx, hand) => setCapacity(tx, engine.policy, hand, resources, period.resetSpent ?? false));
    },

    async closeMission(mission, terms = {}) {
      checkOptions("closeMission", terms, { requireVerified: A_FLAG });
      await about("closeMission", mission, (tx, hand) =>
        closeMission(tx, hand, mission, terms.requireVerified ?? false),
      );
    },
  };
}
