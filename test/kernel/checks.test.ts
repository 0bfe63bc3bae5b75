// Each check, and the search for authority, on plain data: no ledger, clock or tool.
import { compilePolicy, decide, decideWithoutLedger, needsOf, requestDigest, ruleInput } from "@sprag/kernel";
import { describe, expect, test } from "vitest";

const NOW = 1_000_000_000;
const HOUR = 3_600_000;
const effect = { type: "pay", params: { cents: 900 }, fingerprint: "f", targets: ["order/1"] };
const call = { scope: "s", mission: "m", tool: "pay", args: { cents: 900 }, effect };

const NOTHING = {
  policyVersion: 0,
  missionClosed: false,
  denials: [],
  blocks: [],
  sightings: undefined,
  allowance: undefined,
  unverifiedAttempts: [],
  requests: [],
  sameWording: [],
  doneBefore: new Map(),
  erasedDenials: [],
  endedRequests: [],
  claimedAuthority: "stands",
};

function inquiryOf({ policy = {}, call: changes = {}, inquiry = {} }) {
  const record = { ...call, ...changes };
  const input = ruleInput(record, { params: record.effect.params, before: null, facts: {}, now: NOW });
  const compiled = compilePolicy({ default: "allow", ...policy }, ["pay", "backup"]);
  return { policy: compiled, call: record, input, outlook: {}, onRepeat: "replay", ...inquiry };
}

/** Plays the ledger: it answers exactly what the checks ask for, and throws if one of them reads anything else. */
function verdictOf({
  prior: known = {},
  used = 0,
  circuit = {},
  recorded = [],
  facts: { grant, ...facts } = {},
  ...given
} = {}) {
  const inquiry = inquiryOf(given);
  const prior = { unresolved: [], ...known };
  const { needs, faults } = needsOf(inquiry, prior);
  const answers = {
    ...NOTHING,
    counters: needs.counters?.map((draw) => ({ ...draw, used })),
    circuits: needs.circuits?.map((one) => ({ ...one, failures: 0, failedAt: 0, ...circuit })),
    states: { ...needs.states, recorded },
    ...facts,
  };
  const loaded = { prior, faults, grant };
  for (const [kind, answer] of Object.entries(answers)) {
    const get = () => (kind in needs ? answer : expect.unreachable(`${kind} was not asked for.`));
    Object.defineProperty(loaded, kind, { get });
  }
  return decide(inquiry, loaded);
}

const summary = ({ action, reasons = [] }) => [action, ...reasons.map(({ code }) => code)].join(" ");

const attemptWith = (status, claim = {}) => ({
  id: "att_1",
  status,
  fence: 10,
  claim: { ...call, at: NOW - 1, authority: { kind: "default" }, readsBack: true, ...claim },
  settlement: { status, reply: "ok", at: NOW - 1 },
});
const earlier = (attempt, changes = {}) => ({
  earlier: { attempt, untouched: true, stillTrue: true, hasKey: false, ...changes },
});
const denial = (changes = {}) => ({
  id: "den_1",
  seq: 20,
  mission: "m",
  requestId: "req_0",
  effect,
  reason: "No.",
  ...changes,
});
const nearby = (changes = {}) => denial({ effect: { ...effect, fingerprint: "g" }, ...changes });
const rule = (action, more = {}) => ({ rules: [{ name: "r", effect: "pay", action, ...more }] });
const fromNowhere = (otherwise) => ({
  policy: { origins: [{ name: "o", effect: "pay", params: ["cents"], from: ["user"], otherwise }] },
  facts: { sightings: { of: new Map(), tooLarge: [] } },
});
const grant = (seq) => ({ grant: { id: "grt_1", seq, owner: "ana" } });
const opaque = { effect: { ...effect, opaque: true } };
const breakers = { breakers: [{ name: "b", effect: "pay", failures: 2, coolDown: "1h" }] };
const limits = { limits: [{ name: "l", effect: "pay", max: 1000, amount: ({ params }) => params.cents }] };
const runbook = {
  states: { saved: { per: "mission", ttl: "1h" } },
  steps: [
    { effect: "backup", establishes: ["saved"] },
    { effect: "pay", consumes: ["saved"] },
  ],
};
const saved = (changes = {}) => [
  { name: "saved", key: "m", attemptId: "att_0", at: NOW - 1, derivedFrom: [], suspendedBy: [], ...changes },
];
const allowance = { status: "accepted", allowance: { hours: 5 }, used: { hours: 3 } };
const drawing = (hours, found = allowance) => ({
  call: { obligation: "o" },
  inquiry: { uses: () => ({ hours }) },
  facts: { allowance: found },
});

/** What each check finds: for a new call, whether it stops a resend and a read, and whether observe mode lifts it. */
const CASES = [
  ["a newer policy", { facts: { policyVersion: 1 } }, "block stale", "resend"],
  ["a closed mission", { facts: { missionClosed: true } }, "block closed", "resend"],
  ["a denial", { facts: { denials: [denial()] } }, "block denied", "resend"],
  ["a near miss", { facts: { denials: [nearby()] } }, "ask near_miss", "resend"],
  [
    "an erased denial",
    {
      facts: {
        erasedDenials: [denial({ remains: {}, has: (key) => key === `effect:${effect.fingerprint}` })],
      },
    },
    "block denied",
    "resend",
  ],
  ["a deny rule", { policy: rule("deny") }, "block rule", "resend read observed"],
  [
    "a rule that throws",
    { policy: rule("deny", { when: () => 1 }) },
    "block rule_error",
    "resend read observed",
  ],
  ["an ask rule", { policy: rule("ask") }, "ask rule", "resend observed"],
  ["the default deny", { policy: { default: "deny" } }, "block rule", "resend observed"],
  ["the default ask", { policy: { default: "ask" } }, "ask default", "resend observed"],
  ["a value from no source", fromNowhere("block"), "block origin", "resend read observed"],
  ["a value from no source, which asks", fromNowhere("ask"), "ask origin", "resend read observed"],
  ["an unreadable target", { inquiry: { readError: "503" } }, "block read_failed", "resend"],
  ["a missing state", { policy: runbook }, "block precondition", "resend observed"],
  [
    "a lapsed state",
    { policy: runbook, recorded: saved({ at: NOW - HOUR }) },
    "block precondition",
    "resend observed",
  ],
  [
    "a consumed state",
    { policy: runbook, recorded: saved({ consumedBy: "att_9" }) },
    "block precondition",
    "resend observed",
  ],
  [
    "a suspended state",
    { policy: runbook, recorded: saved({ suspendedBy: ["att_9"] }) },
    "block precondition",
    "resend observed",
  ],
  [
    "an open breaker",
    { policy: breakers, circuit: { failures: 2, failedAt: NOW } },
    "block breaker",
    "resend observed",
  ],
  [
    "another's trial",
    { policy: breakers, circuit: { failures: 2, trialUntil: NOW + 1 } },
    "block breaker",
    "resend observed",
  ],
  ["a full limit", { policy: limits, used: 101 }, "block limit", "observed"],
  [
    "an opaque call after a block",
    { call: opaque, facts: { blocks: [{ seq: 20, code: "rule", name: "r" }] } },
    "ask opaque",
    "resend observed",
  ],
  ["an expectation that fails", { inquiry: { expectError: "No total." } }, "block invalid_effect", ""],
  ["a spent allowance", drawing(3), "block capacity", ""],
  ["a finished obligation", drawing(1, { ...allowance, status: "finished" }), "block capacity", ""],
  [
    "an attempt that no signature ends",
    { facts: { unverifiedAttempts: [attemptWith("unknown")] } },
    "ask unresolved",
    "",
  ],
  [
    "the same words as another effect",
    { facts: { sameWording: [{ attempt: attemptWith("verified"), isOutdated: true }] } },
    "ask repeat",
    "",
  ],
  [
    "a denial of the very call",
    { facts: { denials: [nearby({ isOfCall: true })] } },
    "block denied",
    "resend",
  ],
  ["a restated denial", { facts: { denials: [nearby({ restated: effect })] } }, "block denied", "resend"],
  [
    "an effect that was declined",
    { facts: { endedRequests: [{ request: { id: "req_0", status: "declined", quorum: 1 } }] } },
    "ask declined",
    "",
  ],
  [
    "an amendment that waits",
    { facts: { requests: [{ status: "pending", quorum: 1, approvals: [], amends: { approvers: [] } }] } },
    "ask amended",
    "",
  ],
  ["a local effect for owners", { inquiry: { local: { ownersOnly: { code: "replan" } } } }, "ask replan", ""],
];

const asResend = (given, claim = {}) => ({
  ...given,
  inquiry: { ...given.inquiry, idempotentForMs: HOUR },
  prior: earlier(attemptWith("unknown", claim)),
});

describe.each(CASES)("%s", (_, given, expected, reach) => {
  test(`gives "${expected}"`, () => expect(summary(verdictOf(given))).toBe(expected));

  test(`${reach.includes("resend") ? "stops" : "does not stop"} a resend`, () => {
    expect(verdictOf(asResend(given)).action).toBe(reach.includes("resend") ? "replay" : "resend");
  });

  test(`${reach.includes("read") ? "stops" : "does not stop"} a passed read`, () => {
    const inquiry = inquiryOf({ ...given, inquiry: { ...given.inquiry, isRead: true } });
    // Only a value's origin needs the ledger.
    const verdict = given.facts?.sightings ? verdictOf({ ...given, inquiry }) : decideWithoutLedger(inquiry);
    expect(verdict.action).toBe(reach.includes("read") ? "block" : "pass");
  });

  test(`${reach.includes("observed") ? "is only recorded" : "holds"} in observe mode`, () => {
    const verdict = verdictOf({ ...given, policy: { ...given.policy, mode: "observe" } });
    if (!reach.includes("observed")) return expect(summary(verdict)).toBe(expected);
    expect(verdict).toMatchObject({
      authority: { kind: "observe" },
      wouldHaveStopped: [{ code: expected.split(" ")[1] }],
    });
  });
});

test("a call that passes holds what its checks ask for, up to the last unit", () => {
  const given = {
    ...drawing(2),
    policy: { ...limits, ...breakers, ...runbook },
    used: 100,
    recorded: saved(),
  };
  expect(verdictOf(given).holdings).toEqual({
    limits: [{ name: "l", key: "", amount: 900 }],
    breakers: [{ name: "b", key: "", refusals: false }],
    consumes: [{ name: "saved", key: "m" }],
    uses: { hours: 2 },
  });
});

test("the first check to block has the last word, and nobody is asked", () => {
  const policy = { ...rule("ask"), ...limits, ...breakers, ...runbook };
  const given = { policy, used: 1000, circuit: { failures: 2, failedAt: NOW } };
  expect(summary(verdictOf({ ...given, facts: { denials: [denial()] } }))).toBe("block denied");
  expect(summary(verdictOf(given))).toBe("block precondition");
  expect(summary(verdictOf({ ...given, recorded: saved() }))).toBe("block breaker");
  expect(summary(verdictOf({ ...given, recorded: saved(), circuit: {} }))).toBe("block limit");
});

test("a deny rule that needs no state blocks for good where the target cannot be read", () => {
  const inquiry = { readError: "503" };
  expect(summary(verdictOf({ inquiry, policy: rule("deny") }))).toBe("block rule");
  expect(summary(verdictOf({ inquiry, policy: rule("deny", { when: ({ before }) => !before }) }))).toBe(
    "block read_failed",
  );
});

test("what is needed is plain data", () => {
  const { needs } = needsOf(inquiryOf({ policy: { ...limits, ...breakers, ...runbook } }), {
    unresolved: [],
  });
  expect(JSON.parse(JSON.stringify(needs))).toEqual(needs);
  expect(needs.counters).toMatchObject([{ name: "l", amount: 900 }]);
});

describe("a known operation", () => {
  test.each([
    ["under its name replays", { named: { attempt: attemptWith("mismatch") } }, "replay"],
    ["that failed runs anew", { named: { attempt: attemptWith("failed") } }, "run"],
    ["under a key for another effect is blocked", { named: { conflicts: true } }, "block key_conflict"],
    ["that has only asked waits", { named: {} }, "ask waiting"],
    ["that still shows replays", earlier(attemptWith("verified")), "replay"],
    ["that no longer shows asks", earlier(attemptWith("verified"), { stillTrue: false }), "ask repeat"],
    ["that others have followed asks", earlier(attemptWith("verified"), { untouched: false }), "ask repeat"],
    ["through another server asks", earlier(attemptWith("verified", { server: "other" })), "ask repeat"],
    [
      "that ended before the retry window asks",
      earlier({
        ...attemptWith("verified"),
        settlement: { status: "verified", reply: "ok", at: NOW - HOUR },
      }),
      "ask repeat",
    ],
    ["that is unknown is not run again", earlier(attemptWith("unknown")), "replay"],
  ])("%s", (_, prior, expected) => expect(summary(verdictOf({ prior }))).toBe(expected));
});

test("an owner who is asked again about a repeat is shown the earlier attempt again", () => {
  const attempt = attemptWith("verified");
  const requests = [{ status: "pending", approvals: [] }];
  expect(verdictOf({ prior: { named: {}, ...earlier(attempt) }, facts: { requests } }).related).toEqual([
    attempt,
  ]);
});

describe("authority", () => {
  function approved(owners, changes = {}) {
    const digest = requestDigest({ ...call, earlier: [] });
    const approvals = owners.map((owner) => ({ owner, at: NOW - 1 }));
    return {
      requests: [
        {
          id: "req_1",
          status: "approved",
          digest,
          earlier: [],
          quorum: 1,
          approvalTtlMs: HOUR,
          approvals,
          ...changes,
        },
      ],
    };
  }
  const kindOf = (given) => verdictOf(given).authority?.kind;

  test("is an answer before a grant, and a grant only where somebody would be asked", () => {
    expect(kindOf({ policy: rule("ask"), facts: { ...approved(["ana"]), ...grant(1) } })).toBe("answer");
    expect(kindOf({ policy: rule("ask"), facts: grant(1) })).toBe("grant");
    expect(kindOf({ policy: rule("allow"), facts: grant(1) })).toBe("rule");
  });

  test.each([
    ["has expired", { facts: approved(["ana"], { approvalTtlMs: 1 }) }],
    ["is for other arguments", { facts: approved(["ana"]), call: { args: { cents: 900, memo: "x" } } }],
    ["is for another server", { facts: approved(["ana"]), call: { server: "production" } }],
    [
      "did not show an unresolved attempt",
      { facts: approved(["ana"]), prior: { unresolved: [attemptWith("unknown")] } },
    ],
    ["is one owner's, twice", { facts: approved(["ana", "ana"]), policy: rule("ask", { quorum: 2 }) }],
  ])("is no answer that %s", (_, given) =>
    expect(verdictOf({ policy: rule("ask"), ...given }).action).toBe("ask"),
  );

  test("is a grant only if that is newer than a near miss, and never for a quorum", () => {
    expect(kindOf({ facts: { denials: [nearby()], ...grant(19) } })).toBeUndefined();
    expect(kindOf({ facts: { denials: [nearby()], ...grant(21) } })).toBe("grant");
    expect(kindOf({ policy: rule("ask", { quorum: 2 }), facts: grant(1) })).toBeUndefined();
  });

  test("is not sought a third time on one target", () => {
    const denials = [nearby(), nearby({ id: "den_2", requestId: "req_9" })];
    expect(summary(verdictOf({ facts: { denials } }))).toBe("block denied");
  });

  test.each([
    [{ kind: "answer" }, "stands", 1, "resend"],
    [{ kind: "answer" }, "stands", 2, "replay"],
    [{ kind: "answer" }, "unsigned", 1, "replay"],
    [{ kind: "grant" }, "stands", 1, "resend"],
    [{ kind: "grant" }, "ended", 1, "replay"],
  ])(
    "for a resend is its claim's %j, where that %s, under a quorum of %i: %s",
    (authority, claimedAuthority, quorum, action) => {
      expect(
        verdictOf(asResend({ policy: rule("ask", { quorum }), facts: { claimedAuthority } }, { authority }))
          .action,
      ).toBe(action);
    },
  );
});

test.each([
  ["its key has expired", { at: NOW - HOUR }],
  ["another tool made the claim", { tool: "other" }],
  ["the claim had other arguments", { args: {} }],
])("nothing is sent again once %s", (_, claim) => {
  expect(verdictOf(asResend({}, claim))).toMatchObject({
    action: "replay",
    note: expect.stringContaining("not sent again"),
  });
});

test("a resend is not stopped by the state that its own claim consumed", () => {
  expect(verdictOf(asResend({ policy: runbook, recorded: saved({ consumedBy: "att_1" }) })).action).toBe(
    "resend",
  );
});
