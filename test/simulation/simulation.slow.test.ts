import { beforeAll, expect, test } from "vitest";
import { type History, simulate } from "./history.js";
import { Tally } from "./tally.js";
import { FAULTS } from "./world.js";

const SEEDS = Array.from({ length: 200 }, (_, index) => index + 1);

/** What the histories must reach for their checks to mean anything. */
const REACHED = {
  fault: [...FAULTS, "lease_expired"],
  outcome: [
    "verified",
    "unverified",
    "mismatch",
    "failed",
    "unknown",
    "in_progress",
    "pending",
    "blocked",
    "passed",
    "store_unavailable",
  ],
  authority: ["rule", "answer", "grant", "observe"],
  blocked: [
    "denied",
    "rule",
    "limit",
    "precondition",
    "capacity",
    "key_conflict",
    "closed",
    "read_failed",
    "breaker",
    "stale_policy",
    "declined",
  ],
  event: [
    "approved",
    "denied",
    "lifted",
    "granted",
    "revoked",
    "resent",
    "superseded",
    "mission_closed",
    "declined",
    "amended",
    "withdrawn",
    "escalated",
    "expired",
    "lapsed",
    "reviewed",
  ],
  erased: [
    "by_mission",
    "by_target",
    "by_past",
    "requests",
    "denials",
    "blocks",
    "runs",
    "deferredCalls",
    "left",
  ],
  owner_refused: ["not_an_approver", "request_closed"],
  settled: ["verified_by_recovery", "unknown_by_recovery", "failed_by_owner", "unverified_by_owner"],
  forged: ["approval", "revived_approval", "grant", "revived_grant", "lift"],
  observed: ["authority", "overdrawn", "precondition", "breaker"],
  together: ["calls", "commits"],
  handoff: ["by_json", "by_call_id", "once", "twice", "never", "late"],
  run: ["promoted", "quarantined", "conflict", "open"],
  delivery: ["verified", "failed", "blocked"],
  reached: [
    "replayed",
    "resumed",
    "handed_off",
    "resend_deduplicated",
    "barred_request_refused",
    "approved_beside_earlier_attempt",
    "allowance_drawn",
    "state_consumed",
    "window_rolled",
    "secret_sent",
    "signed_later",
    "trial_claimed",
    "trial_resent",
    "resend_met_breaker",
    "state_required_resent",
    "resend_lacked_state",
    "signed_answer",
    "signed_grant",
    "version_rose",
    "read_refused",
    "opaque_after_block",
    "deferred_call",
    "deferred_call_asked",
    "ran_amended",
    "ran_escalated",
    "ran_on_several_words",
    "ran_unattended",
    "signed_amend",
    "signed_decline",
  ],
};

async function play(seeds: number[]) {
  const played: History[] = [];
  for await (const history of simulate(seeds)) played.push(history);
  return played;
}

let histories: History[];
beforeAll(async () => {
  histories = await play(SEEDS);
}, 240_000);

test("no history breaks a guarantee", () => {
  const broken = histories
    .filter(({ violation }) => violation)
    .map(({ seed, violation }) => ({ seed, ...violation }));
  expect(broken, "Print one with: npm run simulate -- --seed N").toEqual([]);
});

test("every kind of fault strikes, and every kind of outcome is reached", () => {
  const tally = new Tally();
  for (const { counts } of histories) tally.add(counts);
  const wanted = Object.entries(REACHED).flatMap(([group, names]) => names.map((name) => `${group}.${name}`));
  expect(wanted.filter((name) => !tally.counts[name])).toEqual([]);
});

test("one seed gives one history, whatever was played before it", async () => {
  for (const again of await play([9, 7, 5, 3, 1]))
    expect(again).toEqual(histories[SEEDS.indexOf(again.seed)]);
  expect(new Set(histories.map(({ digest }) => digest)).size).toBe(SEEDS.length);
});
