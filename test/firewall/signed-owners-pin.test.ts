import { ANSWER, signerOf, signToken } from "@sprag/receipts";
import { generateSigningKey, owner } from "sprag";
import { openLedger } from "sprag/ledger";
import { expect, onTestFinished, test } from "vitest";
import { tamper } from "../ledger/busy-shop.js";
import { approve, codes, deny, openShop } from "../support/shop.js";
import { freshStore, open } from "../support/stores.js";
import { keys, large, openSignedShop, owners, publicOf, quoted } from "./signed-shop.js";

const refusal = (code, text = "") =>
  expect.objectContaining({ code, message: expect.stringContaining(text) });
const withEve = { ...owners, eve: publicOf(keys.eve) };

test("the ledger refuses other owners, and takes the same ones in any form", async () => {
  const { worker } = await openSignedShop();
  for (const others of [withEve, { ana: owners.ana }, { ...owners, bob: withEve.eve }])
    await expect(worker({ owners: others })).rejects.toEqual(refusal("wrong_owners"));
  const { ana } = await worker({ owners: { bob: [{ ...owners.bob, kid: "mine" }], ana: owners.ana } });
  expect(await ana.owners()).toMatchObject({ ana: [owners.ana], bob: [owners.bob] });
});

test("a process with no effects pins them too", async () => {
  const desk = await openShop();
  await open({ store: desk.ledger.store, owners });
  await expect(approve(desk.ana, await desk.refundOrder(large))).rejects.toEqual(refusal("owner_unverified"));
});

test.each([
  ["none", {}, "1 to 1,000 names"],
  ["a bare key", owners.ana, "1 to 1,000 names"],
  ["a private key", { ana: keys.ana }, "private key"],
  ["one key under two names", { ana: owners.ana, bob: owners.ana }, "repeats a key of ana"],
  ["another kind of key", { ana: { ...owners.ana, crv: "X25519" } }, "owners.ana must be an Ed25519"],
  ["a date as text", { ana: { ...owners.ana, notAfter: "2027" } }, "notAfter"],
  ["only retired keys", { ana: { ...owners.ana, notAfter: 1 } }, "never be changed"],
])("owners may not be %s", async (_, given, text) => {
  await expect(open({ owners: given })).rejects.toEqual(refusal("invalid_key", text));
});

test("a key is refused on a ledger where nothing would check it", async () => {
  const { firewall, refundOrder } = await openShop();
  const ana = owner(firewall, "ana", { key: keys.ana });
  await expect(approve(ana, await refundOrder(large))).rejects.toEqual(refusal("wrong_owners"));
  await expect(ana.setOwners(owners)).rejects.toEqual(refusal("wrong_owners"));
  expect(() => owner(firewall, "ana", { key: owners.ana })).toThrow(refusal("invalid_key"));
});

test("the keys in the host's code outrank a pin that SQL has replaced", async () => {
  const desk = await openSignedShop();
  const asked = await desk.refundOrder(large);
  await tamper(desk.ledger.store, `update owner_sets set body = ${quoted({ ana: withEve.eve })}`);
  const { firewall } = await desk.worker({ owners: undefined });
  expect((await approve(owner(firewall, "ana", { key: keys.eve }), asked)).status).toBe("approved");

  expect((await desk.refundOrder(large)).status).toBe("pending");
  await expect(desk.worker()).rejects.toEqual(refusal("wrong_owners"));
  await approve(desk.ana, asked);
  expect((await desk.refundOrder(large)).status).toBe("verified");
});

test("rows that SQL adds to the pin change nothing", async () => {
  const desk = await openSignedShop();
  const vote = (name, key) =>
    signToken(
      ANSWER,
      {
        v: 1,
        ledger: desk.firewall.ledgerId,
        scope: "",
        owner: name,
        issuedAt: 0,
        action: "set_owners",
        replaces: 1,
        owners: withEve,
      },
      signerOf(key, name),
    );
  const real = await vote("ana", keys.ana);
  const rows = [withEve, real, real, await vote("bob", keys.eve), await vote("eve", keys.eve)];
  await desk.sql(`insert into owner_sets values (0, ${quoted(withEve)})`);
  for (const [index, row] of rows.entries())
    await desk.sql(`insert into owner_sets values (${index + 2}, ${quoted(row)})`);
  const { ana } = await desk.worker({ owners: undefined });
  expect(Object.keys(await ana.owners())).toEqual(["ana", "bob"]);
});

test.each([
  ["another set", { ana: owners.ana }],
  ["the present owners", owners],
])("a vote ends when its owner signs for %s, though its row is copied", async (_, instead) => {
  const { ana, bob, sql } = await openSignedShop();
  await ana.setOwners(withEve);
  await ana.setOwners(instead);
  await sql("insert into owner_sets select 100, body from owner_sets where seq = 2");
  expect(await bob.setOwners(withEve)).toEqual({ signedBy: ["bob"], missing: 1 });
  expect(await ana.setOwners(withEve)).toMatchObject({ missing: 0 });
});

test("owners change once more than half have signed for the same set, and old votes cannot bring one back", async () => {
  const desk = await openSignedShop();
  const cli = await desk.worker({ owners: undefined });
  const names = async () => Object.keys(await cli.ana.owners());
  expect(await desk.ana.setOwners(withEve)).toEqual({ signedBy: ["ana"], missing: 1 });
  expect(await desk.ana.setOwners(withEve)).toEqual({ signedBy: ["ana"], missing: 1 });
  expect(await desk.bob.setOwners({ bob: owners.bob })).toEqual({ signedBy: ["bob"], missing: 1 });
  expect(await names()).toEqual(["ana", "bob"]);
  expect(await desk.bob.setOwners(withEve)).toEqual({ signedBy: ["ana", "bob"], missing: 0 });

  await expect(desk.worker()).rejects.toEqual(refusal("wrong_owners"));
  const restarted = await desk.worker({ owners: withEve });
  await approve(desk.as("eve", cli), await restarted.refundOrder(large));
  expect((await restarted.refundOrder(large)).status).toBe("verified");

  for (const name of ["ana", "bob"]) await desk.as(name, cli).setOwners(owners);
  await desk.sql("insert into owner_sets select seq + 100, body from owner_sets");
  expect(await names()).toEqual(["ana", "bob"]);
});

test.each([
  ["retired", (now) => ({ ana: [{ ...owners.ana, notAfter: now }, withEve.eve] }), "verified"],
  ["revoked", (now) => ({ ana: [{ ...owners.ana, revokedAt: now }, withEve.eve] }), "pending"],
  ["removed", () => ({}), "pending"],
])("once an owner's key is %s it signs no more, and its denials stand", async (_, change, status) => {
  const desk = await openSignedShop();
  const other = { orderId: "B", cents: 9000 };
  await approve(desk.ana, await desk.refundOrder(large));
  await deny(desk.ana, await desk.refundOrder(other));
  const next = { bob: owners.bob, ...change(desk.clock.now()) };
  for (const voter of [desk.ana, desk.bob]) await voter.setOwners(next);
  desk.clock.advance(1);

  const worker = await desk.worker({ owners: next });
  await expect(desk.as("ana", worker).check()).rejects.toEqual(refusal("owner_unverified"));
  expect((await worker.refundOrder(large)).status).toBe(status);
  expect(codes(await worker.refundOrder(other))).toEqual(["denied"]);
});

test("with no owners, a plain allowed call touches none of their tables", async () => {
  const ledger = await openLedger((await freshStore()).store);
  onTestFinished(() => ledger.close());
  const { refundOrder } = await openShop({ store: ledger, signingKey: generateSigningKey() });
  const texts = [];
  const watched = (connection) =>
    new Proxy(connection, {
      get(target, name) {
        if (typeof target[name] !== "function") return target[name];
        return (...args) => {
          texts.push(args[0]);
          return target[name](...args);
        };
      },
    });
  const { dialect } = ledger;
  const [read, write] = [dialect.read.bind(dialect), dialect.write.bind(dialect)];
  dialect.read = (work) => read((connection) => work(watched(connection)));
  dialect.write = (scope, work) => write(scope, (connection) => work(watched(connection)));

  expect((await refundOrder({ orderId: "A1", cents: 900 })).status).toBe("verified");
  expect(texts.join()).toContain("receipts");
  expect(texts.join()).not.toMatch(/marks|owner_sets|signing_keys/);
});
