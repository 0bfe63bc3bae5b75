import { fork } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { json as jsonOf } from "node:stream/consumers";
import { defineEffect, governed, owner } from "sprag";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { json } from "../cli/command.js";
import { bundled } from "../support/bundle.js";
import { approve } from "../support/shop.js";
import { freshStore, open } from "../support/stores.js";

const program = bundled("test/ledger/workers/approved.ts");
const ORDERS = Array.from({ length: 200 }, (_, order) => order);
const WORKERS = 4;
/** A worker is killed at every so many of each step. Its other calls are then at any point, commits included. */
const KILLS_AT = { read: 149, send: 31, tell: 47 };
const MAX_KILLS = 16;

async function approveAll(ledger, idempotent) {
  const refund = defineEffect({
    type: "payment.refund",
    params: z.object({ order: z.number() }),
    target: ({ order }) => `order/${order}`,
    read: () => 0,
    expect: (_, before) => before + 1,
    ...(idempotent && { idempotent: { forMs: 3_600_000 } }),
  });
  const firewall = await open({ ...ledger, effects: [refund], policy: {} });
  const tool = governed(firewall, { tool: "refund", effect: refund }, () => expect.unreachable());
  await Promise.all(
    ORDERS.map(async (order) => {
      const scope = `s${order % 5}`;
      await approve(
        owner(firewall, "ana", { scope }),
        await tool({ order }, { scope, mission: `m${order % 40}` }),
      );
    }),
  );
  return firewall;
}

/** Keeps four workers going, and counts what they do to the shop. */
async function openShop(ledger, idempotent) {
  const shop = { paid: ORDERS.map(() => 0), told: ORDERS.map(() => undefined), kills: [], crashes: [] };
  const counts = { read: 0, send: 0, tell: 0 };
  const keys = new Set();
  const workers = new Map();

  const server = createServer(async (request, response) => {
    // A worker that dies while it sends has sent nothing.
    const { pid, step, order, idempotencyKey, status } = await jsonOf(request).catch(() => ({}));
    if (!step) return;
    const dies = ++counts[step] % KILLS_AT[step] === 0 && shop.kills.length < MAX_KILLS && workers.has(pid);
    if (dies) {
      shop.kills.push(step);
      workers.get(pid).kill("SIGKILL");
      workers.delete(pid);
      start();
      // Every other refund of a dying worker lands, and the rest is lost.
      if (step !== "send" || counts.send % 2 === 0) return;
    }
    if (step === "send" && !(idempotent && keys.has(idempotencyKey))) {
      keys.add(idempotencyKey);
      shop.paid[order]++;
    }
    if (step === "tell") shop.told[order] = status;
    if (!dies) response.end(JSON.stringify(shop.paid[order]));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  function start() {
    const options = JSON.stringify({ ...ledger, idempotent, port: server.address().port });
    const child = fork(program("approved"), [options], { execArgv: [] });
    workers.set(child.pid, child);
    child.on("exit", (code) => code !== null && shop.crashes.push(code));
  }
  for (let count = 0; count < WORKERS; count++) start();

  async function close() {
    const children = [...workers.values()];
    workers.clear();
    await Promise.all(children.map((child) => child.kill("SIGKILL") && once(child, "exit")));
    server.close().closeAllConnections();
  }
  onTestFinished(close);
  return { shop, close };
}

describe("four workers in runApproved, under kill -9,", () => {
  async function run(idempotent, isDone) {
    const ledger = await freshStore();
    const firewall = await approveAll(ledger, idempotent);
    const { shop, close } = await openShop(ledger, idempotent);
    await expect
      .poll(() => ORDERS.filter((order) => !isDone(shop.told[order])), { timeout: 200_000 })
      .toEqual([]);
    await close();
    expect(shop.crashes).toEqual([]);
    expect(new Set(shop.kills)).toEqual(new Set(Object.keys(KILLS_AT)));
    expect(await json("doctor", "--store", ledger.store)).toMatchObject({ sound: true });
    return { ...shop, attention: await firewall.attention({ allScopes: true }) };
  }

  test("make each of 200 calls exactly once where the target honours keys", {
    timeout: 240_000,
  }, async () => {
    const { paid, attention } = await run(true, (status) => status === "verified");
    expect(paid).toEqual(ORDERS.map(() => 1));
    expect(attention).toEqual([]);
  });

  test("make none twice where it does not, and flag each that was lost", { timeout: 240_000 }, async () => {
    const { paid, told, attention } = await run(false, (status) => status !== undefined);
    const lost = ORDERS.filter((order) => paid[order] === 0);
    expect(paid.filter((times) => times > 1)).toEqual([]);
    expect(lost.length).toBeGreaterThan(0);
    expect(lost.length).toBeLessThan(ORDERS.length / 2);
    // A call that was claimed and never arrived cannot be told from one on its way, so a person must decide.
    expect(told).toEqual(ORDERS.map((order) => (lost.includes(order) ? "unknown" : "verified")));
    expect(attention.map(({ kind, effect }) => `${kind} ${effect.params.order}`).sort()).toEqual(
      lost.map((order) => `unknown ${order}`).sort(),
    );
  });
});
