import { once } from "node:events";
import { notifier } from "sprag/webhooks";
import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { owners } from "../firewall/signed-shop.js";
import { gate, HOUR, SECOND } from "../support/shop.js";
import { contentsOf, sqlOn } from "../support/stores.js";
import { openDesk, testDelivery } from "./delivery.js";
import { newSecret, openEndpoint } from "./endpoint.js";

describe("delivery", testDelivery);

test("the reference library verifies a post, and refuses it changed or under another secret", async () => {
  const { ask, sender, endpoint, firewall } = await openDesk();
  const { request } = await ask("A1", { mission: "ticket-7" }, { note: "naïve 🧾\r\nwebhook-id: x" });
  await sender.deliver();
  expect(endpoint.payloads()).toEqual([
    {
      type: "request.pending",
      timestamp: "2027-01-04T08:00:00.000Z",
      data: {
        ledgerId: firewall.ledgerId,
        scope: "default",
        mission: "ticket-7",
        requestId: request.id,
        request,
      },
    },
  ]);
  const [{ body, headers }] = endpoint.posts;
  expect(headers).toMatchObject({
    "content-type": "application/json",
    "webhook-id": expect.stringMatching(/^msg_\w+$/),
  });
  expect(() => new Webhook(endpoint.target.secret).verify(body.replace("9000", "9001"), headers)).toThrow(
    "No matching",
  );
  expect(() => new Webhook(newSecret()).verify(body, headers)).toThrow("No matching");
});

test("with two secrets, a receiver that has either accepts", async () => {
  const { ask, endpoint, restarted } = await openDesk();
  const secrets = [newSecret(64), newSecret(24)];
  await ask("A1");
  await (await restarted({ secret: [secrets[0], `${secrets[1]}\r\n`] })).deliver();
  const [{ body, headers }] = endpoint.posts;
  for (const secret of secrets)
    expect(new Webhook(secret).verify(body, headers).type).toBe("request.pending");
});

test("a huge request is announced by its id alone", async () => {
  const { ask, sender, endpoint } = await openDesk();
  const { request } = await ask("A1", {}, { note: "x".repeat(100_000) });
  await sender.deliver();
  expect(endpoint.requestIds()).toEqual([request.id]);
  expect(endpoint.posts[0].body.length).toBeLessThan(1000);
});

test.each([302, 307, 308])("a %i is a failure, and is not followed", async (status) => {
  const { ask, sender, endpoint } = await openDesk();
  const elsewhere = await openEndpoint();
  endpoint.answer = () => [status, { location: elsewhere.target.url }];
  await ask("A1");
  expect(await sender.deliver()).toMatchObject([
    { delivered: false, status, problem: expect.stringContaining("not followed") },
  ]);
  expect(elsewhere.posts).toEqual([]);
});

test("an endpoint that hangs or is down ends the round, and loses nothing", async () => {
  const { ask, clock, endpoint, restarted, sender } = await openDesk();
  for (const order of ["A1", "A2", "A3"]) await ask(order);
  endpoint.answer = () => gate().promise;
  expect(await (await restarted({ timeoutMs: 20 })).deliver()).toMatchObject([
    { problem: "The endpoint did not answer within 20 ms." },
  ]);

  const { port } = endpoint.server.address();
  endpoint.server.close().closeAllConnections();
  const [down, ...others] = await sender.deliver();
  expect(others).toEqual([]);
  expect(down.problem).toMatch(/^The endpoint could not be reached: \w+\.$/);

  await once(endpoint.server.listen(port, "127.0.0.1"), "listening");
  endpoint.answer = () => 200;
  clock.advance(HOUR);
  expect((await sender.deliver()).map(({ delivered }) => delivered)).toEqual([true, true, true]);
});

test.each([
  ["120", 120 * SECOND],
  ["99999999999", HOUR],
  ["Fri, 31 Dec 9999 23:59:59 GMT", HOUR],
])("Retry-After: %s is honoured, up to an hour", async (header, retryInMs) => {
  const { ask, sender, endpoint } = await openDesk();
  endpoint.answer = () => [503, { "retry-after": header }];
  await ask("A1");
  expect(await sender.deliver()).toMatchObject([{ retryInMs }]);
});

test("run posts what comes later, and finishes the post that is under way when it is stopped", async () => {
  const { ask, endpoint, restarted } = await openDesk();
  const stop = new AbortController();
  const deliveries = [];
  endpoint.answer = () => {
    stop.abort();
    return 200;
  };
  const sender = await restarted({ pollMs: 5, onDelivery: (delivery) => deliveries.push(delivery) });
  const running = sender.run({ signal: stop.signal });
  const { request } = await ask("A1");
  await running;
  expect(deliveries).toMatchObject([{ requestId: request.id, delivered: true }]);
});

test("410 Gone ends run", async () => {
  const { ask, endpoint, restarted } = await openDesk();
  endpoint.answer = () => 410;
  await ask("A1");
  await ask("A2");
  await expect((await restarted({ onDelivery() {} })).run()).rejects.toMatchObject({ code: "not_found" });
  expect(endpoint.posts).toHaveLength(1);
});

test("the ledger holds neither the URL nor the secret", async () => {
  const { ask, sender, endpoint, ledger } = await openDesk();
  endpoint.answer = () => 500;
  await ask("A1");
  await sender.deliver();
  const contents = await contentsOf(ledger.store);
  expect(contents.notices).toHaveLength(1);
  expect(JSON.stringify(contents)).not.toMatch(/private-path|whsec_/);
});

test("with signed owners, a request whose row was edited is not shown under its digest", async () => {
  const { ask, sender, endpoint, ledger } = await openDesk({ owners });
  await ask("A1");
  await sqlOn(ledger.store, "update requests set body = replace(body, '9000', '1')");
  const { request } = await ask("A2");
  await sender.deliver();
  expect(endpoint.requestIds()).toEqual([request.id]);
});

test("bad options are refused by name, and no secret is quoted", async () => {
  const { firewall, endpoint } = await openDesk();
  const { url } = endpoint.target;
  for (const [options, message] of [
    [{ url: undefined }, "needs url"],
    [{ url: url.replace("http://", "") }, "must start with https://"],
    [{ url: url.replace("//", "//ana:hunter2@") }, "no user name or password"],
    [{ secret: undefined }, "24 to 64 random bytes"],
    [{ secret: "hunter2" }, "24 to 64 random bytes"],
    [{ secret: [newSecret(), newSecret(23)] }, "24 to 64 random bytes"],
    [{ secret: [] }, "24 to 64 random bytes"],
    [{ timeout: 5 }, "timeoutMs"],
    [{ pollMs: 0 }, "needs pollMs"],
    [{ scope: "" }, "needs scope"],
  ]) {
    const make = () => notifier(firewall, { ...endpoint.target, ...options });
    expect(make).toThrow(message);
    expect(make).not.toThrow("hunter2");
  }
});
