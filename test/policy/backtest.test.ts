import { backtest } from "@sprag/policy";
import fc from "fast-check";
import { defineEffect, NotApplied, owner } from "sprag";
import { expect, test } from "vitest";
import { z } from "zod";
import { openPolicy, policyFile } from "./files.js";

async function changes(firewall, content) {
  const result = await backtest(policyFile(content), firewall, { scopes: ["default"] });
  return result.changes.map(({ tool, was, now, reasons }) =>
    [tool, was, now, ...reasons.map(({ name, code }) => name ?? code)].join(" "),
  );
}

const EVERYTHING = `default: allow
effects: { db.set: code, shell.run: { opaque: true, onRepeat: run } }
tools: { set: { effect: db.set }, shell: { effect: shell.run } }
rules:
  - { name: big, effect: "*", when: params.n > 7, action: ask }
  - { name: locked, effect: db.set, when: before.value == 3 && params.n == 0, action: deny }
limits: [{ name: spend, effect: "*", max: 40, window: 1m, amount: params.n }]
breakers: [{ name: flaky, effect: "*", failures: 2, coolDown: 20s, per: tool }]
states: { set: { per: mission, ttl: 1m } }
steps: [{ effect: db.set, establishes: [set] }, { effect: mcp.ship, consumes: [set] }]
`;

test.each([1, 2, 3])("a history changes nowhere under the policy that made it (seed %i)", async (seed) => {
  const db = { a: 0, b: 0 };
  const set = defineEffect({
    type: "db.set",
    params: z.object({ key: z.string(), n: z.number() }),
    target: (p) => p.key,
    read: (p) => ({ value: db[p.key] }),
    expect: (p) => ({ value: p.n }),
  });
  let now = 0;
  const { call, firewall } = await openPolicy(EVERYTHING, { effects: [set], now: () => now });
  const ana = owner(firewall, "ana");
  const step = fc.record({
    tool: fc.constantFrom("set", "set", "ship", "ping", "shell"),
    key: fc.constantFrom("a", "b"),
    n: fc.constantFrom(0, 1, 2, 3, 4, 5, 8, 9),
    mission: fc.constantFrom("m1", "m2", "m3", "m4"),
    fate: fc.constantFrom("ok", "ok", "ok", "ok", "lie", "refuse", "throw", "late", "cheap"),
    answer: fc.constantFrom("approve", "approve", "approve", "approve", "ignore", "grant", "deny"),
    waitMs: fc.constantFrom(0, 1000, 15_000),
  });

  for (const { tool, key, n, mission, fate, answer, waitMs } of fc.sample(step, { seed, numRuns: 150 })) {
    now += waitMs;
    const make = () =>
      call(tool, { key, n }, { mission }, (attempt) => {
        if (fate === "refuse") throw new NotApplied("no");
        if (fate === "throw" || fate === "late") throw new Error("lost");
        if (fate === "cheap") attempt.spend({ spend: 0 });
        if (fate !== "lie" && tool === "set") db[key] = n;
      });
    const { request } = await make();
    if (request && answer === "approve") await ana.approve(request.id, { digest: request.digest });
    if (request && answer === "deny") await ana.deny(request.id, { digest: request.digest, reason: "No." });
    if (request && answer === "grant") await ana.grant({ effect: "*", maxUses: 2, until: now + 30_000 });
    if (request) await make();
    if (fate === "late" && tool === "set") {
      db[key] = n;
      await firewall.reconcile();
    }
    if (waitMs > 0)
      for (const { id } of await ana.unresolved()) await ana.resolve(id, { applied: n % 2 === 0 });
  }

  const causes = (await firewall.stats()).map(({ name }) => name);
  expect(causes).toEqual(expect.arrayContaining(["spend", "set"]));
  expect(await changes(firewall, EVERYTHING)).toEqual([]);
  expect(await changes(firewall, EVERYTHING.replace("max: 40", "max: 20"))).not.toEqual([]);
});

test("limits and breakers count by recorded times and outcomes, and no tool runs", async () => {
  let now = 0;
  const { call, firewall, ran } = await openPolicy("default: allow", { now: () => now });
  for (now of [0, 1000, 2000, 70_000]) await call("ping");
  for (const n of [1, 2, 3]) await call("send", { n }, {}, () => Promise.reject(new Error("down")));

  const next = `default: allow
mode: observe
limits: [{ name: rate, effect: mcp.ping, max: 2, window: 1m }]
breakers: [{ name: flaky, effect: mcp.send, failures: 2, coolDown: 1m }]`;
  expect(await changes(firewall, next)).toEqual(["ping allow block rate", "send allow block flaky"]);
  expect(ran).toHaveLength(7);
});

test("a looser policy frees only as many calls as it has room for, and an approved call counts once", async () => {
  const policy = (max, action) => `default: allow
rules: [{ name: moves, effect: mcp.move, action: ${action} }]
limits: [{ name: total, effect: "*", max: ${max} }]`;
  const { call, firewall } = await openPolicy(policy(2, "ask"));
  const { request } = await call("move");
  await owner(firewall, "ana").approve(request.id, { digest: request.digest });
  await call("move");
  for (let count = 0; count < 4; count++) await call("ping");

  expect(await changes(firewall, policy(3, "allow"))).toEqual(["move ask allow", "ping block allow"]);
});

test("a new mapping applies to the arguments that were recorded", async () => {
  const { call, firewall } = await openPolicy("default: allow");
  for (const amount of [5, 500, "5"]) await call("pay", { amount });
  const next = `default: allow
effects: { pay.out: { params: { cents: integer } } }
tools: { pay: { effect: pay.out, params: { cents: args.amount } } }
rules: [{ name: big, effect: pay.out, when: params.cents > 100, action: ask }]`;
  expect(await changes(firewall, next)).toEqual(["pay allow ask big", "pay allow block invalid_effect"]);
});
