import { fork } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { owner, verifyChain } from "sprag";
import { describe, expect, onTestFinished, test } from "vitest";
import { bundled } from "../support/bundle.js";
import { HOUR } from "../support/shop.js";
import { all, freshStore, open, scratchFolder } from "../support/stores.js";

const program = bundled("test/firewall/workers/refunds.ts", "test/firewall/workers/admission.ts");

/** Starts a process for each set of options, lets them all go at once, and gives each one's outcomes or signal. */
async function race(name, ...options) {
  const workers = options.map((given) => {
    const child = fork(program(name), [JSON.stringify(given)], { execArgv: [] });
    onTestFinished(() => void child.kill("SIGKILL"));
    const messages = [];
    child.on("message", (message) => messages.push(message));
    const ended = new Promise((resolve, reject) =>
      child.on("close", (code, signal) =>
        code ? reject(new Error(`The worker exited with ${code}.`)) : resolve(signal ?? messages[1]),
      ),
    );
    return {
      child,
      ended,
      ready: Promise.race([ended, new Promise((resolve) => child.once("message", resolve))]),
    };
  });
  await Promise.all(workers.map(({ ready }) => ready));
  for (const { child } of workers) child.send("go");
  return Promise.all(workers.map(({ ended }) => ended));
}

async function setUp() {
  const file = join(scratchFolder(), "target.log");
  writeFileSync(file, "");
  const count = (word) =>
    readFileSync(file, "utf8")
      .split("\n")
      .filter((line) => line.startsWith(word)).length;
  return { shared: { ledger: await freshStore(), file }, count };
}

async function receiptsIn(ledger) {
  const firewall = await open({ store: ledger.store });
  return (await verifyChain(await all(firewall.receipts()), { keys: await firewall.publicKeys() })).count;
}

test("50 concurrent identical calls from 4 processes dispatch once", async () => {
  const { shared, count } = await setUp();
  const outcomes = (
    await race(
      "refunds",
      ...[13, 13, 12, 12].map((length) => ({ ...shared, calls: Array(length).fill("A1") })),
    )
  ).flat();
  expect(count("dispatched")).toBe(1);
  expect(outcomes).toHaveLength(50);
  expect(new Set(outcomes.map(({ status, receipt }) => `${status} ${receipt}`)).size).toBe(1);
  expect(outcomes.filter(({ replayed }) => !replayed)).toMatchObject([{ status: "verified" }]);
});

test("200 concurrent calls from 4 processes against a limit of 10 dispatch 10", async () => {
  const { shared, count } = await setUp();
  const policy = { default: "allow", limits: [{ name: "ten", effect: "*", max: 10 }] };
  const workers = ["a", "b", "c", "d"].map((name) => ({
    ...shared,
    policy,
    calls: Array.from({ length: 50 }, (_, index) => name + index),
  }));
  const outcomes = (await race("refunds", ...workers)).flat();
  expect(count("dispatched")).toBe(10);
  expect(outcomes.filter(({ reasons }) => reasons?.[0].code === "limit")).toHaveLength(190);
  expect(await receiptsIn(shared.ledger)).toBe(10);
});

describe("kill -9, and a retry once the lease is over", () => {
  test.each([
    ["after claimed", "unknown", 0, 0],
    ["in the tool, before it acts", "unknown", 1, 0],
    ["in the tool, after it acts", "verified", 1, 1],
    ["before settlement", "verified", 1, 1],
    ["after settled", "verified", 1, 1],
  ])("%s: %s, and no second dispatch", async (killAt, status, dispatched, applied) => {
    const { shared, count } = await setUp();
    expect(await race("refunds", { ...shared, calls: ["A1"], killAt })).toEqual(["SIGKILL"]);
    const [outcomes] = await race("refunds", { ...shared, calls: ["A1", "A1"], skewMs: HOUR / 4 });
    expect(outcomes).toMatchObject(Array(2).fill({ status, replayed: true }));
    expect([count("dispatched"), count("applied")]).toEqual([dispatched, applied]);
    expect(await receiptsIn(shared.ledger)).toBe(1);
    expect(await owner(await open(shared.ledger), "ana").unresolved()).toHaveLength(
      status === "unknown" ? 1 : 0,
    );
  });
});

test("a hook claims in one process and settles in another, once", async () => {
  const { shared } = await setUp();
  const [[begun]] = await race("refunds", { ...shared, hook: { order: "A1" } });
  expect(begun.status).toBe("claimed");
  writeFileSync(shared.file, "applied A1\n");
  const settling = { ...shared, hook: { order: "A1", handoff: begun.handoff } };
  const outcomes = (await race("refunds", settling, settling)).flat();
  expect(outcomes).toMatchObject(
    Array(2).fill({ status: "verified", attemptId: begun.attemptId, result: "done" }),
  );
  expect(await receiptsIn(shared.ledger)).toBe(1);
});

test("two processes that race for the last capacity get one acceptance and one stale", async () => {
  const ledger = await freshStore();
  const firewall = await open(ledger);
  await owner(firewall, "ana").setCapacity({ agent: { capacity: 10 } });
  const proposal = (id) => ({
    id,
    criticality: "important",
    service: { n: 1 },
    floor: { n: 1 },
    demand: { agent: 6 },
  });
  const outcomes = (
    await race("admission", { ledger, proposal: proposal("a") }, { ledger, proposal: proposal("b") })
  ).flat();
  expect(outcomes.sort((left, right) => left.status.localeCompare(right.status))).toMatchObject([
    { authorization: "authorized", status: "blocked", reasons: [{ code: "stale", moved: ["portfolio"] }] },
    { authorization: "authorized", status: "verified" },
  ]);
  expect((await firewall.portfolio()).remaining).toEqual({ agent: 4 });
});
