import type { ApprovalRequest, Denial, Grant } from "@sprag/core";
import {
  A_COUNT,
  A_FLAG,
  A_FUNCTION,
  A_NAME,
  A_TEXT,
  ANYTHING,
  checkName,
  checkOptions,
  type Requirement,
  SpragError,
} from "@sprag/core";
import type { Resources } from "@sprag/kernel";
import { grants, meta, type Transaction } from "@sprag/ledger";
import { type Jwk, signerOf, type TrustedOwners } from "@sprag/receipts";
import { acknowledge } from "./actions/acknowledge.js";
import { type AmendOptions, amend } from "./actions/amend.js";
import { approve, type DenyOptions, decline, deny, lift, notFound } from "./actions/answers.js";
import { requireAdmin } from "./actions/approvers.js";
import { review } from "./actions/attention.js";
import { A_TIME, type GrantOptions, grant, revoke, revokeGrantsOn, timeOf } from "./actions/grants.js";
import { checkPendingFilter, type PendingFilter, pending } from "./actions/pending.js";
import { type OwnersVote, voteForOwners } from "./actions/succession.js";
import { closeMission, resolve, type UnresolvedAttempt, unresolved } from "./actions/unresolved.js";
import { DEFAULT_NAME } from "./call/context.js";
import type { Acting } from "./engine/extensions.js";
import { adminsIn } from "./engine/policy-version.js";
import { Erasure, type ErasureProgress, type ErasureResult } from "./erasure/erase.js";
import type { Filter } from "./erasure/select.js";
import { ledgerOf } from "./extension.js";
import { engineOf, type Firewall, type ScopeFilter } from "./firewall.js";
import { type OwnerRecords, usableGrant } from "./owners/records.js";
import type { OwnerKeys } from "./owners/roster.js";

export interface OwnerOptions extends ScopeFilter {
  /** The owner's private JWK. On a ledger with `owners`, every action needs it, and no list does. */
  readonly key?: Jwk;
}

export interface ErasureOptions {
  /** It goes into the signed record, where it stays for good. So name the request, and not the person. */
  readonly reason?: string;
  /** Only works out what would be taken and left. */
  readonly dryRun?: boolean;
  readonly onProgress?: (progress: ErasureProgress) => void;
}

/** What an owner's `resolve` settled. */
export interface Resolution {
  readonly attemptId: string;
  readonly status: "unverified" | "failed";
  /** Absent where this process has no signing key. The receipt is then signed by the next one that has. */
  readonly receipt?: string;
}

/**
 * What a person with authority can do in one scope. Each action is recorded under the owner's name. Where the policy
 * has `admins`, only they resolve, review and change settings. On a ledger
 * with `owners` each is signed too, and throws `owner_unverified` without that owner's key.
 */
export interface Owner {
  /** The requests that wait for an answer, oldest first. */
  pending(filter?: PendingFilter): Promise<ApprovalRequest[]>;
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
   * @throws SpragError `digest_mismatch` for an old or wrong digest, `not_an_approver`, `request_closed` or `not_found`.
   */
  approve(requestId: string, options: { readonly digest: string }): Promise<ApprovalRequest>;
  /**
   * Refuses the effect until the denial is lifted, however it is reworded, and voids an unspent approval.
   *
   * @throws SpragError `digest_mismatch` for a digest that the request never had, or `not_found`.
   */
  deny(requestId: string, options: DenyOptions): Promise<Denial>;
  /**
   * Ends a request, and leaves no standing denial. The same effect then runs only on an owner's answer.
   *
   * @throws SpragError `digest_mismatch`, `request_closed` or `not_found`.
   */
  decline(
    requestId: string,
    options: { readonly digest: string; readonly reason: string },
  ): Promise<ApprovalRequest>;
  /**
   * Denies a request, and approves its effect with some params changed. It gives the request for that effect, which is
   * `pending` if more owners must approve.
   *
   * @example
   * await ana.amend(id, { digest, params: { cents: 4000 }, reason: "Only the damaged item." });
   *
   * @throws SpragError as `approve` does; or `invalid_argument` if it changes nothing, or names no param.
   */
  amend(requestId: string, options: AmendOptions): Promise<ApprovalRequest>;
  /** The denials that stand, oldest first. */
  denials(): Promise<Denial[]>;
  /** @throws SpragError `not_an_approver` for anybody but an admin or an approver of the denied request. */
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
   * Takes an entry off `firewall.attention()`, by its `id`. Statuses and receipts stay.
   *
   * @throws SpragError `not_found`, or `invalid_argument` for an `unknown` attempt and for what needs no attention.
   */
  review(id: string, options: { readonly note: string }): Promise<void>;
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
  /**
   * Lets a mission's opaque calls run again after a rule has blocked something in it. Rules and denials stay in force.
   * It gives the names of what had blocked. If there are none, as in a mistyped mission, nothing was recorded.
   */
  acknowledge(mission: string): Promise<string[]>;
  /**
   * Removes what the calls of one mission, or all the calls on one target, have said. Their guarantees outlive it. It
   * leaves an attempt that is unresolved and a request that is open, and says so.
   *
   * @example
   * const { taken, left } = await ana.erase({ target: "customer/C7" }, { reason: "Request 2291." });
   *
   * @throws SpragError `invalid_argument` for an empty filter, `signer_unavailable` or `wrong_secret_key`.
   */
  erase(
    filter: { readonly mission: string } | { readonly target: string },
    options: ErasureOptions & { readonly reason: string },
  ): Promise<ErasureResult>;
  /**
   * The same for everything that had ended `before` a time.
   *
   * @throws SpragError as `erase` does, and `invalid_argument` for a time in the future.
   */
  prune(options: ErasureOptions & { readonly before: number | Date | string }): Promise<ErasureResult>;
  /** Sets the policy version of the whole ledger, so that workers which were rolled back to it are no longer `stale`. */
  setPolicyVersion(version: number): Promise<void>;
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

const ERASURE_OPTIONS = { reason: A_TEXT, dryRun: A_FLAG, onProgress: A_FUNCTION };
const A_TARGET: Requirement = [
  'a target as its effect gives it, such as "order/A1"',
  (value) => typeof value === "string" && value !== "",
];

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
  const { policy } = engine;
  const { newId, read, write, receiptIfSignable } = ledgerOf(firewall);
  const key = options.key === undefined ? undefined : signerOf(options.key, "An owner's key");
  const actingIn =
    (transact: typeof write) =>
    <T>(action: (acting: Acting) => Promise<T>): Promise<T> =>
      transact(scope, async (tx, owners) =>
        action({ tx, owners, policy, admins: await adminsIn(tx, policy), ...owners.signerFor(name, key) }),
      );
  const act = actingIn(write);
  const erase = (filter: Filter, { reason, dryRun, onProgress }: ErasureOptions) =>
    new Erasure(engine, {
      scope,
      filter,
      reason,
      dryRun,
      onProgress,
      asOwner: (work) =>
        actingIn(read)((acting) => {
          requireAdmin(acting, "erase records");
          return work(acting);
        }),
    }).run();
  const asAdmin = <T>(what: string, action: (acting: Acting) => Promise<T>): Promise<T> =>
    act((acting) => {
      requireAdmin(acting, what);
      return action(acting);
    });
  const about = <T>(label: string, id: string, action: (acting: Acting) => Promise<T>): Promise<T> => {
    checkName(label, "id", id);
    return act(action);
  };
  // Any answer but a plain "yes" also takes back the grant that was given with the request.
  const refusing = <T>(label: string, id: string, action: (acting: Acting) => Promise<T>): Promise<T> =>
    about(label, id, async (acting) => {
      const recorded = await action(acting);
      await revokeGrantsOn(acting, id);
      return recorded;
    });
  // A filter that is silently ignored would pass a whole list off as a part of it.
  const list =
    <T>(label: string, work: (tx: Transaction, owners: OwnerRecords) => Promise<T>) =>
    async (filter?: unknown): Promise<T> => {
      if (Object.keys(Object(filter)).length > 0)
        throw new SpragError("invalid_argument", `${label} takes no options.`);
      return read(scope, work);
    };

  return {
    async pending(filter = {}) {
      checkPendingFilter(filter);
      return read(scope, async (tx, owners) =>
        pending(tx, owners, filter, {
          owner: name,
          admins: filter.mine ? await adminsIn(tx, policy) : undefined,
        }),
      );
    },
    denials: list("denials", (_, owners) => owners.standingDenials()),
    grants: list("grants", async (tx, owners) => {
      const found = await Promise.all(
        (await grants.live(tx)).map(({ id }) => usableGrant(owners, id, tx.now)),
      );
      return found.filter((grant) => grant !== undefined);
    }),
    unresolved: list("unresolved", unresolved),
    owners: () => read(scope, async (_, owners) => structuredClone(owners.keys)),
    check: () => read(scope, async (_, owners) => void owners.signerFor(name, key)),
    setOwners: async (next) => voteForOwners(engine, name, key, next),

    async request(id) {
      checkName("request", "id", id);
      return read(scope, async (tx, owners) => {
        const request = await owners.request(id);
        if (!request) throw notFound(tx, "request", id);
        return request;
      });
    },

    async approve(id, answer) {
      checkOptions("approve", answer, { digest: A_NAME }, ["digest"]);
      return about("approve", id, (acting) => approve(acting, id, answer.digest));
    },

    async deny(id, answer) {
      checkOptions("deny", answer, { digest: A_NAME, reason: A_TEXT, cover: ANYTHING, everywhere: A_FLAG }, [
        "digest",
        "reason",
      ]);
      return refusing("deny", id, (acting) => deny(acting, id, newId("den"), answer));
    },

    async decline(id, answer) {
      checkOptions("decline", answer, { digest: A_NAME, reason: A_TEXT }, ["digest", "reason"]);
      return refusing("decline", id, (acting) => decline(acting, id, answer));
    },

    async amend(id, answer) {
      checkOptions("amend", answer, { digest: A_NAME, params: ANYTHING, reason: A_TEXT }, [
        "digest",
        "params",
      ]);
      return refusing("amend", id, (acting) => amend(engine, acting, id, answer));
    },

    lift: async (id) => about("lift", id, (acting) => lift(acting, id)),
    grant: (given) => act((acting) => grant(acting, newId("grt"), given)),
    revoke: async (id) => about("revoke", id, (acting) => revoke(acting, id)),

    async review(id, word) {
      checkName("review", "id", id);
      checkOptions("review", word, { note: A_TEXT }, ["note"]);
      await asAdmin(`review ${id}`, (acting) => review(acting, id, word.note));
    },

    async resolve(attemptId, word) {
      checkName("resolve", "id", attemptId);
      checkOptions("resolve", word, { applied: A_FLAG }, ["applied"]);
      const { receipt } = await asAdmin(`resolve ${attemptId}`, (acting) =>
        resolve(engine, acting, attemptId, word.applied),
      );
      const signed = await receiptIfSignable(scope, receipt);
      return {
        attemptId,
        status: word.applied ? "unverified" : "failed",
        ...(signed && { receipt: signed }),
      };
    },

    async setCapacity(resources, period = {}) {
      checkOptions("setCapacity", period, { resetSpent: A_FLAG });
      await asAdmin("set the capacity", (acting) =>
        engine.extensions.obligations.setCapacity(acting, resources, period.resetSpent ?? false),
      );
    },

    async acknowledge(mission) {
      checkName("acknowledge", "mission", mission);
      return asAdmin("acknowledge a mission's blocks", (acting) => acknowledge(acting, mission));
    },

    async erase(filter, terms) {
      checkOptions("erase", filter, { mission: A_NAME, target: A_TARGET });
      checkOptions("erase", terms, ERASURE_OPTIONS, ["reason"]);
      if (Object.values(filter).filter((value) => value !== undefined).length !== 1)
        throw new SpragError("invalid_argument", "erase takes either { mission } or { target }.");
      return erase(filter, terms);
    },

    async prune(terms) {
      checkOptions("prune", terms, { ...ERASURE_OPTIONS, before: A_TIME }, ["before"]);
      return erase({ before: timeOf(terms.before) }, terms);
    },

    async setPolicyVersion(version) {
      checkOptions("setPolicyVersion", { version }, { version: A_COUNT }, ["version"]);
      await asAdmin("set the policy version", async ({ tx, owner, sign }) => {
        const signed = sign({ action: "set_policy_version", seq: tx.nextSeq, version });
        await tx.append(undefined, { type: "policy_version_set", version, owner, signed });
        await meta.setPolicyVersion(tx, version);
      });
    },

    async closeMission(mission, terms = {}) {
      checkOptions("closeMission", terms, { requireVerified: A_FLAG });
      await about("closeMission", mission, (acting) =>
        closeMission(acting, mission, terms.requireVerified ?? false),
      );
    },
  };
}
