import { createHash } from "node:crypto";
import { notifier } from "sprag/webhooks";
import { describe, expect, test } from "vitest";
import { failure, spragWith } from "../cli/command.js";
import { deny, openShop } from "../support/shop.js";
import { sqlOn } from "../support/stores.js";
import { openEndpoint } from "./endpoint.js";
import { testEvents } from "./events.js";

describe("events", testEvents);

test("a cursor and a notice as 0.1.0 stored them go on, under the same id", async () => {
  const { refundOrder, firewall, ledger } = await openShop();
  const endpoint = await openEndpoint();
  const asked = [];
  for (const orderId of ["sent", "failing", "unread"])
    asked.push((await refundOrder({ orderId, cents: 9000 })).request);
  const consumer = `webhook:${createHash("sha256").update(endpoint.target.url).digest("hex")}`;
  const [, { id, digest }, unread] = asked;
  await sqlOn(ledger.store, `insert into cursors values ('default', '${consumer}', 2)`);
  await sqlOn(
    ledger.store,
    `insert into notices values ('${id}', '${consumer}', 'default', 2, '${digest}', 3, 0)`,
  );
  const events = ["request.pending", "request.answered"];
  expect(await notifier(firewall, { ...endpoint.target, events, allScopes: true }).deliver()).toMatchObject([
    { id: `msg_${id}_2`, tries: 4 },
    { requestId: unread.id, tries: 1 },
  ]);
});

test("a long result cannot silence its attempt", async () => {
  const { refundOrder, firewall, shop } = await openShop({ effect: { describe: () => "€".repeat(1000) } });
  const endpoint = await openEndpoint();
  const sender = notifier(firewall, { ...endpoint.target, events: ["attempt.settled"] });
  await sender.deliver();
  shop.behave = () => "x".repeat(64_000);
  const { attemptId } = await refundOrder({ orderId: "A1", cents: 100 });
  expect(await sender.deliver()).toMatchObject([{ type: "attempt.settled", attemptId, delivered: true }]);
  expect(endpoint.posts[0].body.length).toBeLessThan(1000);
});

test.each([
  [{ events: [] }, "at least one of request.pending"],
  [{ events: ["request.lapsed"] }, "request.expired"],
  [{ events: "request.pending" }, "a list"],
  [{ scope: "a", allScopes: true }, "not both"],
])("%j is refused", async (options, message) => {
  const { firewall } = await openShop();
  const { target } = await openEndpoint();
  expect(() => notifier(firewall, { ...target, ...options })).toThrow(message);
});

test("sprag notify takes --events and --all-scopes, which overrides SPRAG_SCOPE", async () => {
  const { refundOrder, ana, ledger } = await openShop({ now: Date.now });
  const { url, secret } = (await openEndpoint()).target;
  const sprag = spragWith({
    env: { SPRAG_WEBHOOK_SECRET: secret, SPRAG_STORE: ledger.store, SPRAG_SCOPE: "other" },
  });
  const notify = (...args) => sprag("notify", "--url", url, "--once", "--all-scopes", ...args);
  const events = ["--events", "request.answered,attempt.settled"];
  await notify(...events);
  const asked = await refundOrder({ orderId: "A1", cents: 9000 });
  await deny(ana, asked);
  expect((await notify(...events)).stdout).toBe(`Delivered request.answered for ${asked.request.id}.\n`);
  expect(await notify("--events", "answered")).toEqual(failure(2, "request.answered"));
  expect(await notify("--scope", "a")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("not both"),
  });
});
