import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { generateSigningKey } from "sprag/receipts";
import { expect, onTestFinished, test } from "vitest";
import { BIN } from "../cli/command.js";
import { openShop } from "../support/shop.js";
import { scratchFolder } from "../support/stores.js";

function start(...args) {
  const child = spawn(process.execPath, [BIN, "console", ...args]);
  onTestFinished(() => child.kill());
  const ended = Promise.all([once(child, "close"), text(child.stderr)]).then(([[code], stderr]) => ({
    code,
    stderr,
  }));
  return { child, ended, line: once(createInterface(child.stdout), "line").then(([line]) => line) };
}

/** Unlike `fetch`, this sends the Host header that it is given. */
async function send(url, headers, body?) {
  const [response] = await once(
    request(url, { method: body ? "POST" : "GET", headers }).end(body),
    "response",
  );
  return { status: response.statusCode, body: JSON.parse(await text(response)) };
}

test("it serves one owner on loopback, under the token in the link, until it is stopped", async () => {
  const { ledger, refundOrder } = await openShop({ now: Date.now });
  const { request: waiting } = await refundOrder({ orderId: "A1", cents: 9000 });
  const { child, line, ended } = start("--store", ledger.store, "--port", "0", "--as", "ben");
  const [, base, port, token] = /^(http:\/\/127\.0\.0\.1:(\d+))\/#token=([\w-]{43})$/.exec(await line);
  const bearer = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const pending = (headers, query = "") => send(`${base}/api/pending${query}`, headers);
  const approve = (body, headers = {}) =>
    send(`${base}/api/requests/${waiting.id}/approve`, { ...bearer, ...headers }, JSON.stringify(body));
  const chunked = { "transfer-encoding": "chunked" };

  expect(await pending(bearer)).toEqual({ status: 200, body: [waiting] });
  for (const authorization of ["", "Bearer ", `Bearer ${token}x`, token])
    expect((await pending({ authorization }, `?token=${token}`)).status).toBe(401);
  expect((await pending({ ...bearer, host: `rebound.example:${port}` })).status).toBe(403);
  expect((await pending({ ...bearer, origin: "https://other.example" })).status).toBe(403);
  for (const headers of [{}, chunked])
    expect((await approve({ digest: "x".repeat(70_000) }, headers)).status).toBe(413);
  expect((await approve({ digest: waiting.digest }, chunked)).body.answer.owner).toBe("ben");

  const second = await start("--store", ledger.store, "--port", port, "--as", "ben").ended;
  expect(second).toEqual({ code: 2, stderr: expect.stringContaining(`cannot listen on port ${port}`) });
  child.kill("SIGTERM");
  expect((await ended).code).toBe(0);
});

test("on a ledger with signed owners it starts only with an owner's key", async () => {
  const key = generateSigningKey();
  const file = join(scratchFolder(), "ana.key");
  writeFileSync(file, JSON.stringify(key), { mode: 0o600 });
  const { ledger } = await openShop({ owners: { ana: { ...key, d: undefined } } });
  const [without, withKey] = [
    start("--store", ledger.store, "--as", "ana"),
    start("--store", ledger.store, "--key", file, "--json"),
  ];
  expect(await without.ended).toEqual({ code: 1, stderr: expect.stringContaining("[owner_unverified]") });
  expect(JSON.parse(await withKey.line)).toMatchObject({
    owner: "ana",
    url: expect.stringContaining("#token="),
  });
});
