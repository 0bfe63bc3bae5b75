import {
  A_FUNCTION,
  A_NAME,
  A_WAIT,
  ANYTHING,
  checkOptions,
  type HistoryEvent,
  isObject,
  type Requirement,
} from "@sprag/core";
import type { EffectDefinition, EffectFamily } from "@sprag/effects";
import type { EffectSelector, Policy } from "@sprag/kernel";
import type { Ledger } from "@sprag/ledger";
import type { ExternalKey, Jwk, TrustedOwners } from "@sprag/receipts";

type Selectors = readonly EffectSelector[];

/** The type parameters are inferred, and give each rule the types of the effect that it names. */
export interface FirewallOptions<
  Rules extends readonly unknown[] = Selectors,
  Limits extends readonly unknown[] = Selectors,
  Breakers extends readonly unknown[] = Selectors,
> {
  /** The path of a SQLite file, `":memory:"`, a `postgres://` URL, or an open ledger. */
  readonly store: string | Ledger;
  /** Every effect that may be called. A process that only answers as an owner needs none. */
  readonly effects?: readonly (EffectDefinition | EffectFamily)[];
  /** With none, every call waits for an owner. */
  readonly policy?: Policy<Rules, Limits, Breakers>;
  /** A clock in milliseconds, for tests. It is the store's unless set. */
  readonly now?: () => number;
  /** How long a worker may be silent before its attempt counts as lost. It is 30 seconds unless set. */
  readonly leaseMs?: number;
  /** How long a call waits for one other attempt on its target. It is 3 seconds unless set. */
  readonly busyWaitMs?: number;
  /** How long an effect's `read` may take. It is 10 seconds unless set. */
  readonly readTimeoutMs?: number;
  /**
   * A private Ed25519 JWK, or `{ publicKey, sign }` for a key that is held elsewhere, such as in a KMS. Unless set,
   * one is kept beside a SQLite file, as `<file>.key`.
   */
  readonly signingKey?: Jwk | ExternalKey;
  /** How long a call waits for a key that is held elsewhere. It is 5 seconds unless set. */
  readonly signerTimeoutMs?: number;
  /** Each owner's public key, by name. The ledger pins them, and an answer then counts only with its signature. */
  readonly owners?: TrustedOwners;
  /** The HMAC key for `secret` params: 16 bytes or more, random, and the same in every process. */
  readonly secretKey?: string | Uint8Array;
  /** Awaited after each commit, once for each event. If it throws or is late, a process warning says so and the call goes on. */
  readonly onEvent?: (event: HistoryEvent) => unknown;
  /** How long `onEvent` is awaited for one event. It is 5 seconds unless set. */
  readonly onEventTimeoutMs?: number;
  /** Refuses any other ledger, such as a file that has been replaced. See `firewall.ledgerId`. */
  readonly ledgerId?: string;
}

const A_SPAN: Requirement = [
  "a positive number of milliseconds",
  (value) => Number.isFinite(value) && Number(value) > 0,
];

const OPTIONS: Readonly<Record<keyof FirewallOptions, Requirement>> = {
  store: [
    'a path, ":memory:", a postgres:// URL or a Ledger',
    (value) => typeof value === "string" || isObject(value),
  ],
  effects: ["a list of definitions", Array.isArray],
  policy: ANYTHING,
  now: A_FUNCTION,
  leaseMs: A_SPAN,
  busyWaitMs: A_WAIT,
  readTimeoutMs: A_SPAN,
  signingKey: ANYTHING,
  signerTimeoutMs: A_SPAN,
  owners: ANYTHING,
  secretKey: [
    "a random string or byte array, 16 bytes or longer",
    (value) => (typeof value === "string" || value instanceof Uint8Array) && value.length >= 16,
  ],
  onEvent: A_FUNCTION,
  onEventTimeoutMs: A_SPAN,
  ledgerId: A_NAME,
};

export function checkFirewallOptions(options: FirewallOptions): void {
  checkOptions("openFirewall", options, OPTIONS, ["store"]);
}
