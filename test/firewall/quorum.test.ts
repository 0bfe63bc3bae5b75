import { owner, verifyReceipt } from "sprag";
import { verifyAuthority } from "sprag/receipts";
import { describe, expect, test } from "vitest";
import { approve, codes, DAY, deny, HOUR, openShop } from "../support/shop.js";
import { all, open } from "../support/stores.js";
import { keys, large, openSignedShop, owners } from "./signed-shop.js";

const ask = (quorum, name = "large") => ({ name, effect: "payment.refund", action: "ask", quorum });
const policy = { rules: [ask(undefined, "any"), ask(2)] };

async function openUnsigned(options) {
  const desk = await openShop(options);
  return { ...desk, bob: owner(desk.firewall, "bob") };
}

describe.each([
  ["unsigned", openUnsigned],
  ["signed", openSignedShop],
])("a quorum of two, %s,", (_, openDesk) => {
  test("needs two different owners, and the receipt names both", async () => {
    const { refundOrder, ana, bob, shop, firewall } = await openDesk({ policy });
    const asked = await refundOrder(large);
    expect(asked.request).toMatchObject({ quorum: 2, approvals: [] });
    await approve(ana, asked);
    const half = await approve(ana, asked);
    expect(half).toMatchObject({ status: "pending", approvals: [{ owner: "ana" }] });
    expect(await refundOrder(large)).toEqual({ status: "pending", request: half });
    expect(await bob.pending()).toEqual([half]);
    expect(shop.calls).toBe(0);

    expect((await approve(bob, asked)).status).toBe("approved");
    const { authority } = await verifyReceipt((await refundOrder(large)).receipt, {
      keys: await firewall.publicKeys(),
    });
    expect(authority).toMatchObject({ kind: "answer", owners: ["ana", "bob"] });
    const events = (await all(firewall.history())).filter(({ type }) => type === "approved");
    expect(events.map(({ missing }) => missing)).toEqual([1, 0]);
  });

  test("counts both of two approvals that arrive together, and wakes a call that waits", async () => {
    const { refundOrder, ana, bob } = await openDesk({ policy });
    const asked = await refundOrder(large);
    const waiting = refundOrder(large, { waitMs: 20_000 });
    await Promise.all([approve(ana, asked), approve(bob, asked)]);
    expect((await waiting).status).toBe("verified");
  });

  test("is not met by a grant, even with an approval, and is ended by one denial", async () => {
    const { refundOrder, ana, bob, clock } = await openDesk({ policy });
    await bob.grant({ effect: "*", maxUses: 5, until: clock.now() + DAY });
    await approve(ana, await refundOrder(large));
    const asked = await refundOrder(large);
    await deny(bob, asked);
    await expect(approve(bob, asked)).rejects.toMatchObject({ code: "request_closed" });
    expect(codes(await refundOrder(large))).toEqual(["denied"]);
  });

  test("counts no approval of another wording, and none that has expired", async () => {
    const { refundOrder, ana, bob, clock } = await openDesk({ policy });
    await approve(ana, await refundOrder({ ...large, memo: "first" }));
    const asked = await refundOrder(large);
    expect((await approve(bob, asked)).status).toBe("pending");
    clock.advance(DAY);
    expect((await approve(ana, asked)).approvals).toMatchObject([{ owner: "ana" }]);
    clock.advance(HOUR);
    await approve(bob, asked);

    clock.advance(DAY - HOUR);
    expect((await refundOrder(large)).request).toMatchObject({
      id: asked.request.id,
      approvals: [{ owner: "bob" }],
    });
    await approve(ana, asked);
    expect((await refundOrder(large)).status).toBe("verified");
  });

  test("applies to an approval or an unknown attempt from before the rule", async () => {
    const desk = await openDesk({ effect: { idempotent: { forMs: HOUR } } });
    const other = { orderId: "B", cents: 9000 };
    const { id } = await approve(desk.ana, await desk.refundOrder(large));
    await approve(desk.ana, await desk.refundOrder(other));
    const { behave } = desk.shop;
    desk.shop.behave = () => Promise.reject(new Error("502"));
    await desk.refundOrder(other);
    desk.shop.behave = behave;

    const { refundOrder } = await desk.worker({ policy });
    expect((await refundOrder(other)).warnings.join()).toContain("needs 2 owners");
    const asked = await refundOrder(large);
    expect(asked.request).toMatchObject({ id, status: "pending", quorum: 2, approvals: [{ owner: "ana" }] });
    await approve(desk.bob, asked);
    expect((await refundOrder(large)).status).toBe("verified");
  });
});

test("SQL cannot lower a quorum, or count one signature twice", async () => {
  const { refundOrder, ana, bob, rewriteRequest, firewall } = await openSignedShop({ policy });
  const asked = await refundOrder(large);
  const half = await approve(ana, asked);
  const [approval] = half.approvals;
  for (const change of [
    { quorum: 1 },
    { quorum: null },
    { approvals: [approval, { ...approval, owner: "bob" }] },
  ]) {
    await rewriteRequest({ ...half, status: "approved", ...change });
    expect((await refundOrder(large)).request).toMatchObject({ status: "pending", quorum: 2 });
  }
  await expect(approve(owner(firewall, "bob", { key: keys.ana }), asked)).rejects.toMatchObject({
    code: "owner_unverified",
  });
  await approve(bob, asked);
  const claims = await verifyReceipt((await refundOrder(large)).receipt, {
    keys: await firewall.publicKeys(),
  });
  expect(await verifyAuthority(claims, { owners, quorum: 2 })).toMatchObject([
    { owner: "ana" },
    { owner: "bob" },
  ]);
});

test.each([
  [{ quorum: 0 }, "1 or more"],
  [{ quorum: 1.5 }, "1 or more"],
  [{ quorum: "2" }, "1 or more"],
  [{ quorum: 2, action: "allow" }, 'needs the action "ask"'],
])("a rule with %o is refused", async (fields, text) => {
  const rules = [{ name: "r", effect: "*", action: "ask", ...fields }];
  await expect(open({ policy: { rules } })).rejects.toThrow(text);
});
