// One decision with 10, 100 and 1,000 rules, beside Cedar's wasm build. Run: npx tsx bench/policy.ts
import assert from "node:assert/strict";
import { setFlagsFromString } from "node:v8";
import cedar from "@cedar-policy/cedar-wasm/nodejs";
import { compilePolicy, decide, type Facts, type Inquiry, needsOf, type Rule } from "@sprag/kernel";
import { cel } from "sprag/policy";
import { median } from "./rounds.js";

// Node 20 aborts when it deoptimizes a call into Cedar that it had inlined. Inlining saves nanoseconds of such a call.
setFlagsFromString("--no-turbo-inline-js-wasm-calls");

const SIZES = [10, 100, 1000];
const ROUNDS = Number(process.argv[2] ?? 7);
const ROUND_MS = 60;
const WARM_UP_MS = 500;
const TYPE = "payment.refund";

type Params = { readonly order: string; readonly cents: number };
type Decider = (params: Params) => boolean;

/** A rule that denies large refunds on one order. Beside these, one rule allows refunds up to 5000. */
interface Guard {
  readonly type: string;
  readonly order: string;
}

/** Allowed, denied by the first guard if that is for this effect, and allowed by no rule. */
const CALLS: readonly Params[] = [
  { order: "A1", cents: 900 },
  { order: "held-0", cents: 900 },
  { order: "A1", cents: 9000 },
];

function spragDecider(guards: readonly Guard[], form: "code" | "CEL"): Decider {
  const small: Rule["when"] =
    form === "CEL" ? cel("params.cents <= 5000") : ({ params }) => Number(params.cents) <= 5000;
  const held = (order: string): Rule["when"] =>
    form === "CEL"
      ? cel(`params.cents > 100 && params.order == "${order}"`)
      : ({ params }) => Number(params.cents) > 100 && params.order === order;
  const rules: Rule[] = [
    { name: "small", effect: TYPE, action: "allow", when: small },
    ...guards.map(
      ({ type, order }): Rule => ({ name: order, effect: type, action: "deny", when: held(order) }),
    ),
  ];
  const policy = compilePolicy({ default: "deny", rules }, [TYPE, ...guards.map(({ type }) => type)]);

  // The inputs are built anew for each decision, as Cedar's are.
  return (params) => {
    const effect = { type: TYPE, params, fingerprint: "f", targets: [] };
    const call = { scope: "s", mission: "m", actor: "agent", tool: "refund", args: params, effect };
    const input = {
      params,
      before: null,
      target: [],
      actor: "agent",
      mission: "m",
      facts: {},
      tool: "refund",
      now: 0,
      seen: [],
      blocked: [],
    };
    const inquiry: Inquiry = { policy, call, input, outlook: {}, onRepeat: "replay" };
    const prior = { unresolved: [] };
    const { needs, faults } = needsOf(inquiry, prior);
    const facts: Facts = {
      prior,
      faults,
      policyVersion: 0,
      signedOwners: false,
      missionClosed: false,
      denials: [],
      erasedDenials: [],
      sameWording: [],
      doneBefore: new Map(),
      blocks: [],
      sightings: undefined,
      states: { requires: [], consumes: [], establishes: [], upstream: [], recorded: [], ...needs.states },
      circuits: [],
      counters: [],
      allowance: undefined,
      unverifiedAttempts: [],
      requests: [],
      endedRequests: [],
      claimedAuthority: "ended",
    };
    return decide(inquiry, facts).action === "run";
  };
}

function cedarDecider(guards: readonly Guard[], id: string): Decider {
  const scope = (type: string) => `(principal, action == Action::"${type}", resource)`;
  const staticPolicies = [
    `permit${scope(TYPE)} when { context.cents <= 5000 };`,
    ...guards.map(
      ({ type, order }) =>
        `forbid${scope(type)} when { context.cents > 100 && context.order == "${order}" };`,
    ),
  ].join("\n");
  assert.equal(cedar.preparsePolicySet(id, { staticPolicies }).type, "success");

  return (context) => {
    const answer = cedar.statefulIsAuthorized({
      principal: { type: "Agent", id: "agent" },
      action: { type: "Action", id: TYPE },
      resource: { type: "Shop", id: "shop" },
      context,
      preparsedPolicySetId: id,
      entities: [],
    });
    if (answer.type !== "success") throw new Error(JSON.stringify(answer));
    return answer.response.decision === "allow";
  };
}

function microsecondsEach(decider: Decider, allowedEach: number, forMs: number): number {
  const start = performance.now();
  let [batches, allowed] = [0, 0];
  do {
    for (const params of CALLS) allowed += Number(decider(params));
    batches++;
  } while (performance.now() - start < forMs);
  const elapsedMs = performance.now() - start;
  assert.equal(allowed, batches * allowedEach);
  return (elapsedMs * 1000) / (batches * CALLS.length);
}

const rows: object[] = [];
for (const effects of ["other effects", "the same effect"]) {
  for (const size of SIZES) {
    const same = effects === "the same effect";
    const guards = Array.from({ length: size - 1 }, (_, index) => ({
      type: same ? TYPE : `other.effect${index}`,
      order: `held-${index}`,
    }));
    const deciders = [
      cedarDecider(guards, `${effects} ${size}`),
      spragDecider(guards, "code"),
      spragDecider(guards, "CEL"),
    ];
    for (const decider of deciders) assert.deepEqual(CALLS.map(decider), [true, !same, false]);

    // They take turns, so that drift reaches all three alike.
    const round = (forMs: number) =>
      deciders.map((decider) => microsecondsEach(decider, same ? 1 : 2, forMs));
    round(WARM_UP_MS);
    const rounds = Array.from({ length: ROUNDS }, () => round(ROUND_MS));
    const [peer = 0, code = 0, text = 0] = deciders.map((_, at) =>
      median(rounds.map((round) => round[at] ?? 0)),
    );
    const shown = (value: number) => Number(value.toPrecision(3));
    rows.push({
      rules: size,
      for: effects,
      "Cedar µs": shown(peer),
      "code µs": shown(code),
      "CEL µs": shown(text),
      "Cedar / code": shown(peer / code),
      "Cedar / CEL": shown(peer / text),
    });
  }
}
console.log(
  `One decision, with no ledger. Median of ${ROUNDS} rounds. Cedar ${cedar.getCedarVersion()}, preparsed.`,
);
console.table(rows);
