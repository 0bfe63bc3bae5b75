import { systemRuntime } from "@sprag/core";
import { audit, openStore, receipts as stored } from "@sprag/ledger";
import { signerOf } from "@sprag/receipts";
import canonicalize from "canonicalize";
import { exportBundle, owner } from "sprag";
import { verifyCheckpoint, verifyConsistency, verifyEvidence, verifyInclusion } from "sprag/receipts";
import { expect, onTestFinished, test } from "vitest";
import { claimsOf, codeOf, digest, receiptClaims, rootOf, testKey } from "../receipts/tokens.js";
import { approve, deny, openShop } from "../support/shop.js";
import { all, freshStore, open, postgresUrl, sqlOn } from "../support/stores.js";

const key = testKey(1);
const keys = { keys: [key.jwk] };

/** A firewall whose receipts are written straight into its ledger, since a thousand calls would take seconds. */
async function openFilled() {
  const { store } = await freshStore();
  const firewall = await open({ store, signingKey: key.privateJwk });
  const ledger = await openStore(store, { create: false }, systemRuntime);
  onTestFinished(() => ledger.close());
  const list = [];
  const fillTo = (size) =>
    ledger.write("default", async (tx) => {
      while (list.length < size) {
        const claims = receiptClaims({ ledger: firewall.ledgerId, mission: `m${list.length}` });
        const { mission } = claims;
        const seq = await tx.append(mission, { type: "noted", text: "filler" });
        const unsigned = { kid: null, signature: null };
        await stored.add(tx, {
          seq,
          mission,
          number: 1,
          hash: digest(claims),
          payload: canonicalize(claims),
          ...unsigned,
        });
        list.push(claims);
      }
    });
  const treeFaults = async () =>
    (await audit(ledger, { verify: async () => {} }, 0)).checks.find(({ name }) => name === "tree").faults;
  return { firewall, store, list, fillTo, treeFaults };
}

async function remove(store, table, where) {
  await sqlOn(store, `drop trigger if exists ${table}_stay${postgresUrl ? ` on ${table}` : ""}`);
  await sqlOn(store, `delete from ${table} where ${where}`);
}

test("checkpoints have the root of RFC 6962, and their proofs verify, on both sides of every stored level", async () => {
  const { firewall, list, fillTo, treeFaults } = await openFilled();
  const checkpoints = [];
  for (const size of [0, 1, 6, 255, 256, 257, 512, 1800]) {
    await fillTo(size);
    // Two at once store the same nodes.
    const [checkpoint, twin] = await Promise.all([firewall.checkpoint(), firewall.checkpoint()]);
    const root = rootOf(list.map(digest));
    for (const jws of [checkpoint, twin])
      expect(await verifyCheckpoint(jws, { keys })).toMatchObject({ size, root });
    checkpoints.push(checkpoint);
  }
  for (const [place, checkpoint] of checkpoints.entries()) {
    for (const older of checkpoints.slice(0, place + 1))
      await verifyConsistency(older, checkpoint, {
        keys,
        proof: await firewall.proveConsistency(older, checkpoint),
      });
    for (const index of [0, 5, 255, 256, 1535, 1799].filter((one) => one < claimsOf(checkpoint).size)) {
      const receipt = key.token("receipt", list[index]);
      const proof = await firewall.proveInclusion(receipt, checkpoint);
      expect(proof.index).toBe(index);
      await verifyInclusion(receipt, { keys, checkpoint, proof });
    }
  }
  expect(await treeFaults()).toEqual([]);
});

test("a proof holds only for its own receipt and checkpoint", async () => {
  const { firewall, refundOrder } = await openShop({ signingKey: key.privateJwk });
  const pay = async (cents, context?) => (await refundOrder({ orderId: "A1", cents }, context)).receipt;
  const [first, second, foreign] = [await pay(1), await pay(2), await pay(3, { scope: "acme" })];
  const checkpoint = await firewall.checkpoint();
  const late = await pay(4);
  const proof = await firewall.proveInclusion(first, checkpoint);
  const check = (receipt, changes = {}) =>
    codeOf(verifyInclusion(receipt, { keys, checkpoint, proof, ...changes }));

  expect(await check(first)).toBe("accepted");
  expect(await check(second)).toBe("bad_proof");
  expect(await check(foreign)).toBe("wrong_scope");
  expect(await check(first, { checkpoint: await firewall.checkpoint() })).toBe("bad_proof");
  expect(await check(first, { checkpoint: first })).toBe("wrong_type");
  expect(await check(first, { proof: { index: 0, path: "x" } })).toBe("bad_proof");
  expect(await check(first, { effect: { type: "other", params: {} } })).toBe("wrong_effect");
  expect(await codeOf(firewall.proveInclusion(late, checkpoint))).toBe("not_found");
  expect(await codeOf(firewall.proveConsistency(await firewall.checkpoint(), checkpoint))).toBe(
    "invalid_argument",
  );
  expect(claimsOf(await firewall.checkpoint({ scope: "acme" }))).toMatchObject({ scope: "acme", size: 1 });

  const stolen = testKey(2);
  const resigned = stolen.token("receipt", claimsOf(first));
  const policy = { keys: { ...keys, revoked: [stolen.jwk] } };
  expect(await check(resigned, policy)).toBe("key_revoked");
  expect(await check(resigned, { ...policy, acceptRevoked: true })).toBe("accepted");
});

test("a fork between two checkpoints has no proof, and fails a bundle", async () => {
  const { firewall, refundOrder, ledger } = await openShop({ signingKey: key.privateJwk });
  const pay = (mission) => refundOrder({ orderId: mission, cents: 1 }, { mission });
  await pay("a");
  const common = await firewall.checkpoint();
  await pay("b");
  const kept = await firewall.checkpoint();
  await remove(ledger.store, "receipts", "mission = 'b'");
  expect(await codeOf(all(exportBundle(firewall)))).toBe("broken_chain");
  await remove(ledger.store, "events", "mission = 'b'");
  await pay("c");
  const rival = await firewall.checkpoint();
  await pay("d");
  const later = await firewall.checkpoint();

  expect(await codeOf(firewall.proveConsistency(kept, later))).toBe("bad_proof");
  const proof = await firewall.proveConsistency(rival, later);
  expect(await codeOf(verifyConsistency(rival, later, { keys, proof }))).toBe("accepted");
  expect(await codeOf(verifyConsistency(kept, later, { keys, proof }))).toBe("bad_proof");
  expect(await codeOf(verifyConsistency(kept, rival, { keys, proof: { path: [] } }))).toBe("bad_proof");
  expect(await codeOf(verifyEvidence(exportBundle(firewall), { keys, since: common }))).toBe("accepted");
  expect(await codeOf(verifyEvidence(exportBundle(firewall), { keys, since: kept }))).toBe("bad_proof");
});

test("receipts that are lost from under the stored tree stop an export, and the audit sees it", async () => {
  const { firewall, store, fillTo, treeFaults } = await openFilled();
  await fillTo(256);
  await firewall.checkpoint();
  await remove(store, "receipts", "seq > 50");
  expect(await codeOf(all(exportBundle(firewall)))).toBe("broken_chain");
  expect(await treeFaults()).toEqual([expect.stringContaining("receipts that are gone")]);
});

test("the audit sees a changed node", async () => {
  const { firewall, store, fillTo, treeFaults } = await openFilled();
  await fillTo(256);
  await firewall.checkpoint();
  await sqlOn(store, `update tree_nodes set hash = '${digest(0)}'`);
  expect(await treeFaults()).toEqual([expect.stringContaining("disagree")]);
});

test("a bundle is of one moment, while calls go on, and marks where each mission ends", async () => {
  const { firewall, refundOrder } = await openShop({ signingKey: key.privateJwk });
  let cents = 0;
  const pay = (mission) => refundOrder({ orderId: "A1", cents: ++cents }, { mission });
  for (const mission of "aba") await pay(mission);
  const lines = [];
  for await (const line of exportBundle(firewall)) if (lines.push(line) === 1) await pay("a");

  expect(lines.map((line) => JSON.parse(line).last)).toEqual([undefined, undefined, true, true, undefined]);
  expect(await verifyEvidence(lines, { keys })).toMatchObject({ count: 3, missions: 2 });
  const since = (await all(exportBundle(firewall, { mission: "a" })))[0];
  await pay("a");
  expect(await verifyEvidence(exportBundle(firewall, { mission: "a" }), { keys, since })).toMatchObject({
    count: 4,
    head: { scope: "default", mission: "a", seq: 4 },
  });
  expect(await codeOf(all(exportBundle(firewall, { mission: "typo" })))).toBe("not_found");
});

test("a bundle carries every signed answer, a denial too", async () => {
  const [signer, owners] = [testKey(5), { ana: testKey(5).jwk }];
  const { firewall, refundOrder } = await openShop({ signingKey: key.privateJwk, owners });
  const ana = owner(firewall, "ana", { key: signer.privateJwk });
  await approve(ana, await refundOrder({ orderId: "A1", cents: 9000 }));
  await refundOrder({ orderId: "A1", cents: 9000 });
  await deny(ana, await refundOrder({ orderId: "B2", cents: 9000 }));

  const lines = await all(exportBundle(firewall));
  const answers = lines.map((line) => JSON.parse(line)).filter(({ type }) => type === "answer");
  expect(answers.map(({ jws }) => claimsOf(jws).action)).toEqual(["approve", "deny"]);
  expect((await verifyEvidence(lines, { keys, owners })).proved.join()).toContain("signed by that owner");
  expect(await codeOf(verifyEvidence(lines, { keys, owners: { ana: key.jwk } }))).toBe("owner_unverified");
});

test("a remote signer signs permits, checkpoints and bundles", async () => {
  const local = signerOf(key.privateJwk, "key");
  const signingKey = { publicKey: key.jwk, sign: async (bytes) => local.sign(bytes) };
  const { firewall, refundOrder, shop } = await openShop({ signingKey });
  shop.behave = (attempt) => shop.apply(attempt.params) && attempt.permit();
  const { result } = await refundOrder({ orderId: "A1", cents: 1 });
  expect(result).toBe(key.token("permit", claimsOf(result)));
  expect((await verifyEvidence(exportBundle(firewall), { keys })).count).toBe(1);
});
