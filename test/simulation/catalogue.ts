import { createPrivateKey } from "node:crypto";
import { authorize, commit, defineEffect, evaluate, finishObligation, obligation } from "sprag";
import { z } from "zod";

export const LEASE_MS = 240;
export const APPROVAL_MS = 1200;
export const IDEMPOTENT_MS = 1500;
export const BACKUP_MS = 900;
export const WINDOW_MS = 800;
/** How much may be paid in one scope in any window. */
export const PAY_PER_WINDOW = 7;
export const NOTICES_PER_MISSION = 2;
/** An account over this total takes no more payments without an owner. */
export const TRUSTED_TOTAL = 8;
export const CAPACITY = 9;
export const JOB_BUDGET = 4;
/** A rule denies this amount and more, even to a read. */
export const REFUSED_AMOUNT = 5;
export const BREAKER_FAILURES = 2;
export const COOL_DOWN_MS = 150;
/** A run that changes this many files needs an owner. */
export const LARGE_RUN_FILES = 10;

export const REQUEST_MS = 700;
/** How long a request waits for finance, and after how long it escalates. */
export const LARGE_REQUEST_MS = 500;
export const ESCALATION_MS = 200;
export const FINANCE = ["ana", "bob"];
export const ESCALATES_TO = "erin";
export const ADMIN = "lena";
/** Each mission's customer. */
export const CUSTOMERS = { m1: "carl", m2: "dora", m3: "dora" };
export const EVERYBODY = [...FINANCE, ESCALATES_TO, ADMIN, "carl", "dora"];
export const needsFinance = ({ amount }) => amount === 4;
export const needsCustomer = ({ amount, cell }) =>
  amount === 3 || (amount === 4 && ["a", "db", "inbox"].includes(cell));

/** Every effect but `peek` adds an amount to a named cell of the target. They differ in what the firewall is told of them. */
export const KINDS = [
  "pay",
  "ship",
  "move",
  "notify",
  "rotate",
  "backup",
  "migrate",
  "deploy",
  "shell",
  "peek",
] as const;
export type Kind = (typeof KINDS)[number];
/** The target honours an idempotency key only for these. */
export const IDEMPOTENT: readonly string[] = ["ship", "deploy"];

export const CELLS: Record<Kind, readonly string[]> = {
  pay: ["a", "b"],
  ship: ["a", "c"],
  move: ["b"],
  notify: ["inbox"],
  rotate: ["vault"],
  backup: ["db"],
  migrate: ["db"],
  deploy: ["app"],
  shell: ["host"],
  peek: ["a"],
};

export function targetsOf(kind: string, cell: string): string[] {
  if (kind === "notify" || kind === "shell") return [];
  return kind === "move" ? [cell, "c"] : [cell];
}

const params = z.object({ cell: z.string(), amount: z.number().int(), password: z.string().optional() });

/** The effects as one process declares them. `read` is its way to the target. */
export function defineEffects(read: (params: object, options: object) => Promise<{ total: number }>) {
  const define = (type: Kind, traits: object = {}) =>
    defineEffect({
      type,
      params,
      target: ({ cell }) => targetsOf(type, cell),
      read,
      expect: ({ amount }, before) => ({ total: before.total + amount }),
      ...traits,
    });
  return {
    pay: define("pay", { uses: ({ amount }) => ({ budget: amount }) }),
    ship: define("ship", { idempotent: { forMs: IDEMPOTENT_MS } }),
    move: define("move", { settleMs: 20, onRepeat: "ask" }),
    notify: defineEffect({ type: "notify", params, onRepeat: "run" }),
    rotate: define("rotate", { secret: ["password"] }),
    backup: define("backup"),
    migrate: define("migrate"),
    deploy: define("deploy", { idempotent: { forMs: IDEMPOTENT_MS } }),
    shell: defineEffect({ type: "shell", params, onRepeat: "run", opaque: true }),
    peek: defineEffect({ type: "peek", params }),
  };
}

/** How one worker's policy differs from another's. */
export interface PolicyVariant {
  readonly version: number;
  readonly breaker?: boolean;
  readonly observe?: boolean;
  /** Whatever is not denied is allowed, but for a large run. */
  readonly loose?: boolean;
  /** Requests expire within a history's time. */
  readonly expiry?: boolean;
  /** There is an admin, and rules name their approvers. `quorum` is that of finance. */
  readonly approvers?: { readonly quorum: number };
}

export const PLAIN_POLICY: PolicyVariant = { version: 1 };

const rulesWithApprovers = (quorum: number) => [
  {
    name: "confirm",
    effect: [...KINDS],
    action: "ask",
    when: ({ params }) => needsCustomer(params),
    approvers: ({ mission }) => CUSTOMERS[mission],
  },
  {
    name: "large",
    effect: [...KINDS],
    action: "ask",
    when: ({ params }) => needsFinance(params),
    approvers: ["finance"],
    quorum,
    expires: LARGE_REQUEST_MS,
    escalate: { after: ESCALATION_MS, to: [ESCALATES_TO] },
  },
];

const policyFor = ({ version, breaker, observe, loose, expiry, approvers }: PolicyVariant) => ({
  version,
  ...(expiry && { requestTtl: REQUEST_MS }),
  ...(approvers && { groups: { finance: FINANCE }, admins: [ADMIN] }),
  mode: observe ? "observe" : "enforce",
  approvalTtl: APPROVAL_MS,
  pass: ["peek"],
  rules: [
    { name: "small", effect: [...KINDS], action: "allow", when: ({ params }) => loose || params.amount <= 2 },
    {
      name: "huge",
      effect: [...KINDS],
      action: "deny",
      when: ({ params }) => params.amount >= REFUSED_AMOUNT,
    },
    {
      name: "full",
      effect: "pay",
      action: "ask",
      when: ({ before }) => !loose && before.total > TRUSTED_TOTAL,
    },
    ...(approvers && !loose ? rulesWithApprovers(approvers.quorum) : []),
    { name: "jobs", effect: "sprag.obligation.*", action: "allow" },
    {
      name: "large-runs",
      effect: "sprag.run.promote",
      action: "ask",
      when: ({ params }) => params.changes.files >= LARGE_RUN_FILES,
    },
  ],
  breakers: breaker
    ? [{ name: "target", effect: [...KINDS], failures: BREAKER_FAILURES, coolDown: COOL_DOWN_MS }]
    : [],
  limits: [
    {
      name: "spending",
      effect: "pay",
      max: PAY_PER_WINDOW,
      window: WINDOW_MS,
      amount: ({ params }) => params.amount,
    },
    { name: "notices", effect: "notify", max: NOTICES_PER_MISSION, per: "mission" },
  ],
  states: { backed_up: { per: "mission", ttl: BACKUP_MS } },
  steps: [
    { effect: "backup", establishes: ["backed_up"] },
    { effect: "migrate", consumes: ["backed_up"] },
    { effect: "deploy", requires: ["backed_up"] },
  ],
});

/** Keys are the same in every history, so that a seed fixes even the signatures. */
function fixedKey(byte: string) {
  const der = Buffer.from(`302e020100300506032b657004220420${byte.repeat(32)}`, "hex");
  return createPrivateKey({ key: der, format: "der", type: "pkcs8" }).export({ format: "jwk" });
}

export const SIGNING_KEY = fixedKey("07");
export const OWNER_KEYS = Object.fromEntries(EVERYBODY.map((name, index) => [name, fixedKey(`1${index}`)]));
export const OWNERS = Object.fromEntries(
  Object.entries(OWNER_KEYS).map(([name, { kty, crv, x }]) => [name, { kty, crv, x }]),
);

export function workerOptions(effects: ReturnType<typeof defineEffects>, variant = PLAIN_POLICY) {
  return {
    effects: Object.values(effects),
    policy: policyFor(variant),
    signingKey: SIGNING_KEY,
    secretKey: "a key that is only for tests",
    leaseMs: LEASE_MS,
    busyWaitMs: 60,
  };
}

/** The tool has finished, with an error. Nothing more of it will land. */
export class Ended extends Error {}

export const classify = ({ error }) => (error instanceof Ended ? "ended" : undefined);

/** The local effect of accepting or finishing a job. */
export function jobEffect(kind: "accept" | "finish", id: string) {
  if (kind === "finish") return finishObligation({ id });
  const service = { quantity: 1 };
  return obligation({
    id,
    criticality: "protected",
    service,
    floor: service,
    demand: { budget: JOB_BUDGET },
  });
}

export async function inThreeSteps(firewall, subject, context, tool?) {
  return commit(firewall, await authorize(firewall, await evaluate(firewall, subject, context)), tool);
}
