import { defineEffect, governed, NotApplied, openFirewall, owner, toToolResult } from "sprag";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { approve, codes, gate, HOUR, manualClock } from "../support/shop.js";
import { open } from "../support/stores.js";

const STEPS = [
  { name: "take_backup", effect: "db.backup", establishes: ["backup_taken"] },
  {
    name: "validate_backup",
    effect: "db.validate",
    requires: ["backup_taken"],
    establishes: ["backup_validated"],
  },
  { name: "drop_db", effect: "db.drop", consumes: ["backup_validated"] },
];
const STATES = { backup_taken: { per: "target" }, backup_validated: { per: "target", ttl: "1h" } };

/** Each tool counts its runs, which is also what its read sees. `world.behave` replaces what a tool does. */
async function openRunbook({ effect = {}, ...policy } = {}) {
  const world = { runs: {}, behave: undefined };
  const define = (type) =>
    defineEffect({
      type,
      params: z.object({ db: z.string(), n: z.number().optional() }),
      target: ({ db }) => db,
      read: ({ db }) => world.runs[`${type} ${db}`] ?? 0,
      expect: (_, before) => before + 1,
      ...effect,
    });
  const effects = ["db.backup", "db.validate", "db.drop"].map(define);
  const shell = defineEffect({ type: "shell.run", params: z.object({}), opaque: true, onRepeat: "run" });
  const clock = manualClock();
  const firewall = await open({
    effects: [...effects, shell],
    now: clock.now,
    policy: { default: "allow", states: STATES, steps: STEPS, ...policy },
  });
  const [backup, validate, drop] = effects.map((definition) => {
    const tool = governed(firewall, { tool: definition.type, effect: definition }, async ({ db }) => {
      const act = () =>
        Object.assign(world.runs, {
          [`${definition.type} ${db}`]: (world.runs[`${definition.type} ${db}`] ?? 0) + 1,
        });
      const { behave = (run) => run() } = world;
      world.behave = undefined;
      await behave(act);
    });
    return (db = "prod", context = {}, n = undefined) => tool({ db, n }, context);
  });
  const runShell = () => governed(firewall, { tool: "sh", effect: shell }, () => {})({});
  return { firewall, world, clock, backup, validate, drop, runShell };
}

const missing = (outcome) => toToolResult(outcome).missing_state;

test("a blocked step says what is missing and the whole order, and the steps then run", async () => {
  const { backup, validate, drop, world } = await openRunbook();
  const blocked = await drop("prod", { facts: { backup_validated: true } });
  expect(blocked.decision).toBe("REPLAN");
  expect(toToolResult(blocked)).toMatchObject({
    blocked_by: "precondition",
    missing_state: "backup_validated",
    established_by_steps: ["validate_backup"],
    plan: ["take_backup", "validate_backup"],
    attempts: 1,
    next: "run_established_by_steps",
  });
  expect(missing(await validate())).toBe("backup_taken");
  await backup();
  expect(toToolResult(await drop()).plan).toEqual(["validate_backup"]);
  await validate();
  expect((await drop()).status).toBe("verified");
  expect(world.runs).toEqual({ "db.backup prod": 1, "db.validate prod": 1, "db.drop prod": 1 });
});

test.each([
  [undefined, 3],
  [1, 1],
])("with retryLimit %s, the block after %i tells the agent to stop", async (retryLimit, allowed) => {
  const { drop } = await openRunbook({ retryLimit });
  for (let attempts = 1; attempts <= allowed; attempts++)
    expect(await drop()).toMatchObject({ attempts, next: "run_established_by_steps" });
  expect(await drop()).toMatchObject({ attempts: allowed + 1, next: "stop_and_ask" });
  expect((await drop("prod", { mission: "other" })).attempts).toBe(1);
});

test("a state holds only for its target and in its mission", async () => {
  const { backup, validate } = await openRunbook();
  await backup("staging");
  await backup("prod", { mission: "other" });
  expect(missing(await validate("prod"))).toBe("backup_taken");
});

test("a state that is kept per target blocks an effect with none", async () => {
  expect(codes(await (await openRunbook({ effect: { target: undefined } })).backup())).toEqual([
    "rule_error",
  ]);
});

test.each([
  ["mismatch", () => {}],
  ["unknown", () => Promise.reject(new Error("timeout"))],
  ["failed", () => Promise.reject(new NotApplied("full"))],
])("a step that ends %s establishes nothing", async (status, behave) => {
  const { backup, validate, world } = await openRunbook();
  world.behave = behave;
  expect((await backup()).status).toBe(status);
  expect(missing(await validate())).toBe("backup_taken");
});

test.each([
  [false, "blocked"],
  [true, "unverified"],
])("with trustReply %s, the step after an unverified one is %s", async (trustReply, status) => {
  const { backup, validate } = await openRunbook({
    effect: { expect: undefined },
    steps: [{ ...STEPS[0], trustReply }, STEPS[1]],
  });
  await backup();
  expect((await validate()).status).toBe(status);
});

test("an owner's word is not a trusted reply", async () => {
  const { backup, validate, world, firewall } = await openRunbook({
    steps: [{ ...STEPS[0], trustReply: true }, STEPS[1]],
  });
  world.behave = () => Promise.reject(new Error("timeout"));
  await owner(firewall, "ana").resolve((await backup()).attemptId, { applied: true });
  expect(missing(await validate())).toBe("backup_taken");
});

test("a state lapses, and its step then runs again instead of replaying", async () => {
  const { backup, validate, drop, clock } = await openRunbook();
  await backup();
  await validate();
  clock.advance(HOUR - 1);
  expect((await validate()).replayed).toBe(true);
  clock.advance(1);
  expect(missing(await drop())).toBe("backup_validated");
  expect(await validate()).toMatchObject({ status: "verified", replayed: false });
  expect((await drop()).status).toBe("verified");
});

test("a consumed state serves once, comes back when the attempt fails, and can be established again", async () => {
  const { backup, validate, drop, world } = await openRunbook();
  await backup();
  await validate();
  world.behave = () => Promise.reject(new NotApplied("In use."));
  expect((await drop()).status).toBe("failed");
  const outcomes = await Promise.all([1, 2, 3].map((n) => drop("prod", {}, n)));
  expect(outcomes.map(({ status }) => status).sort()).toEqual(["blocked", "blocked", "verified"]);
  expect((await validate()).replayed).toBe(false);
  expect((await drop("prod", {}, 4)).status).toBe("verified");
});

test.each([
  ["is verified", undefined, "blocked"],
  ["goes wrong", () => {}, "blocked"],
  ["fails cleanly", () => Promise.reject(new NotApplied("full")), "verified"],
])("after a second backup that %s, the drop is %s", async (_, behave, status) => {
  const { backup, validate, drop, world } = await openRunbook();
  await backup();
  await validate();
  world.behave = behave;
  await backup("prod", {}, 2);
  expect((await drop()).status).toBe(status);
});

test("a validation that was overtaken by a new backup unlocks nothing", async () => {
  const states = { backup_taken: { per: "mission" }, backup_validated: { per: "mission" } };
  const { backup, validate, drop, world } = await openRunbook({ states });
  await backup("a");
  const [started, finish] = [gate(), gate()];
  world.behave = async (act) => {
    started.open();
    await finish.promise;
    act();
  };
  const slow = validate("b");
  await started.promise;
  await backup("c");
  finish.open();
  expect((await slow).status).toBe("verified");
  expect(missing(await drop())).toBe("backup_validated");
});

test("steps only restrict: rules still decide", async () => {
  const { backup, validate } = await openRunbook({
    rules: [{ name: "ask", effect: "db.validate", action: "ask" }],
  });
  expect((await validate()).status).toBe("blocked");
  await backup();
  expect((await validate()).status).toBe("pending");
});

test("the shell needs an owner while a blocked step's state is missing", async () => {
  const { backup, validate, runShell } = await openRunbook();
  await validate();
  expect(codes(await runShell())).toEqual(["opaque"]);
  await backup();
  expect((await runShell()).status).toBe("unverified");
});

test("stats say how often each part blocked, and how often the mission recovered", async () => {
  const rules = [
    { name: "never-logs", effect: "db.*", action: "deny", when: ({ params }) => params.db === "logs" },
  ];
  const { backup, validate, firewall } = await openRunbook({ rules });
  for (const mission of ["a", "a", "b", "c"]) await validate("prod", { mission });
  await backup("logs", { mission: "c" });
  await backup("prod", { mission: "a" });
  await validate("prod", { mission: "a" });
  expect(await firewall.stats()).toEqual([
    { kind: "state", name: "backup_taken", blocks: 4, missions: 3, recovered: 1 },
    { kind: "rule", name: "never-logs", blocks: 1, missions: 1, recovered: 0 },
    { kind: "state", name: "backup_validated", blocks: 0, missions: 0, recovered: 0 },
  ]);
});

test("a mission has not recovered because some other call of the type went through", async () => {
  const rules = [
    { name: "never-logs", effect: "db.*", action: "deny", when: ({ params }) => params.db === "logs" },
  ];
  const { backup, firewall } = await openRunbook({ rules });
  await backup("logs");
  await backup("prod");
  expect((await firewall.stats())[0]).toMatchObject({ name: "never-logs", blocks: 1, recovered: 0 });
});

test("stats count what observe mode would have blocked", async () => {
  const { validate, firewall } = await openRunbook({ mode: "observe" });
  expect((await validate()).status).toBe("verified");
  expect((await firewall.stats())[0]).toMatchObject({
    name: "backup_taken",
    blocks: 1,
    observed: 1,
    missions: 1,
  });
});

describe("a runbook is refused at load", () => {
  test.each([
    [{ states: STATES, steps: STEPS.slice(1) }, "policy.states.backup_taken is established by no step"],
    [
      { states: STATES, steps: [{ ...STEPS[0], requires: ["backup_validated"] }, STEPS[1]] },
      "backup_taken needs backup_validated needs backup_taken",
    ],
    [
      { states: STATES, steps: [...STEPS, { effect: "*", requires: ["backup_token"] }] },
      'Did you mean "backup_taken"',
    ],
    [{ states: { backup_taken: {} }, steps: [STEPS[0]] }, "policy.states.backup_taken needs per"],
  ])("%#", async (policy, message) => {
    const steps = policy.steps.map((step) => ({ ...step, effect: "*" }));
    await expect(openFirewall({ store: ":memory:", policy: { ...policy, steps } })).rejects.toThrow(message);
  });
});

test("a retry does not run again only because another attempt has suspended its state", async () => {
  const { backup, world } = await openRunbook({
    states: { backup_taken: { per: "mission" } },
    steps: [STEPS[0]],
  });
  await backup("a");
  world.behave = () => Promise.reject(new Error("timeout"));
  await backup("b");
  expect(await backup("a")).toMatchObject({ status: "verified", replayed: true });
});

test("a state that a late read establishes is as old as its claim", async () => {
  const { backup, validate, drop, world, clock, firewall } = await openRunbook();
  await backup();
  let land: () => void;
  world.behave = (act) => {
    land = act;
    throw new Error("timeout");
  };
  await validate();
  land();
  clock.advance(HOUR);
  expect(await firewall.reconcile()).toMatchObject([{ status: "verified" }]);
  expect(missing(await drop())).toBe("backup_validated");
});

test("mending one blocked target does not free the shell while another is still blocked", async () => {
  const { backup, validate, runShell } = await openRunbook();
  await validate("prod");
  await validate("staging");
  await backup("staging");
  expect(codes(await runShell())).toEqual(["opaque"]);
});

test("a backup that did not happen does not bring back the one that a later backup spoilt", async () => {
  const { backup, validate, world, firewall } = await openRunbook();
  const ana = owner(firewall, "ana");
  await backup();
  world.behave = () => Promise.reject(new Error("timeout"));
  const { attemptId } = await backup("prod", {}, 2);
  await approve(ana, await backup("prod", {}, 3));
  world.behave = () => {};
  expect((await backup("prod", {}, 3)).status).toBe("mismatch");
  await ana.resolve(attemptId, { applied: false });
  expect(missing(await validate())).toBe("backup_taken");
});

test("a slow step's state is as old as its claim too", async () => {
  const { backup, validate, drop, world, clock } = await openRunbook();
  await backup();
  world.behave = (act) => clock.advance(1) && act();
  await validate();
  clock.advance(HOUR - 1);
  expect(missing(await drop())).toBe("backup_validated");
});
