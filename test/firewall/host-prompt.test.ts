// A host that can prompt its own user answers the policy's plain "ask", and nothing else.
import { NotApplied } from "sprag";
import { begin, finish, run } from "sprag/host";
import { verifyAuthority, verifyReceipt } from "sprag/receipts";
import { expect, test } from "vitest";
import { approve, codes, deny, HOUR, openShop } from "../support/shop.js";
import { all } from "../support/stores.js";
import { owners } from "./signed-shop.js";

const HOST = { ask: "host" };
const asking = (more) => ({ rules: [{ name: "all", effect: "*", action: "ask", ...more }] });

async function openDesk(options) {
  const desk = await openShop(options);
  const call = (cents = 9000, context = {}) => {
    const args = { order: "A1", cents };
    return { tool: "refund", effect: desk.refund(args), args, context };
  };
  return { ...desk, call };
}

test.each([
  ["the default", {}],
  ["a rule", { policy: asking() }],
])("what %s asks is claimed for the host, and no owner is named", async (_, options) => {
  const { firewall, call, shop, ana } = await openDesk(options);
  const begun = await begin(firewall, call(), HOST);
  expect(begun).toMatchObject({ status: "claimed", authority: { kind: "host" } });
  const { receipt } = await finish(firewall, begun.handoff, { result: shop.apply(begun.params) });
  const claims = await verifyReceipt(receipt, { keys: await firewall.publicKeys() });
  expect(claims.authority).toEqual({ kind: "host" });
  await expect(verifyAuthority(claims, { owners, quorum: 1 })).rejects.toThrow("0 of the 1 approvals");
  expect(await ana.pending()).toEqual([]);
  expect((await all(firewall.history())).map(({ type }) => type)).toEqual(["claimed", "settled"]);
});

test("run tells its tool the authority, and a no at the prompt fails the attempt", async () => {
  const { firewall, call } = await openDesk();
  const refuse = ({ authority }) => Promise.reject(new NotApplied(`No, at the ${authority.kind}.`));
  expect(await run(firewall, call(), refuse, HOST)).toMatchObject({
    status: "failed",
    error: expect.stringContaining("at the host"),
  });
  expect((await run(firewall, call(), refuse)).status).toBe("pending");
});

test.each([
  ["a quorum", { policy: asking({ quorum: 2 }) }, "pending"],
  ["signed owners", { owners }, "pending"],
  ["a rule that denies", { policy: asking({ action: "deny" }) }, "blocked"],
])("the host cannot answer for %s", async (_, options, status) => {
  const { firewall, call } = await openDesk(options);
  expect((await begin(firewall, call(), HOST)).status).toBe(status);
});

test("a request that waits, and a near miss, stay with an owner", async () => {
  const { firewall, call, ana } = await openDesk();
  const waiting = await begin(firewall, call());
  expect((await begin(firewall, call(), HOST)).request.id).toBe(waiting.request.id);
  await deny(ana, waiting);
  expect(codes(await begin(firewall, call(8000), HOST))).toContain("near_miss");
});

test("any other authority comes first", async () => {
  const { firewall, call, ana, worker } = await openDesk();
  const kindOf = async (on, made) => {
    const { handoff, authority } = await begin(on, made, HOST);
    await finish(on, handoff, { error: new NotApplied("Not today.") });
    return authority.kind;
  };
  expect(await kindOf(firewall, call(900))).toBe("rule");
  await approve(ana, await begin(firewall, call()));
  expect(await kindOf(firewall, call())).toBe("answer");
  expect(await kindOf((await worker({ policy: { mode: "observe" } })).firewall, call())).toBe("observe");
});

test.each(["default", "another"])(
  "with no reply, the effect next needs an owner in %s mission",
  async (mission) => {
    const { firewall, call, clock, ana } = await openDesk();
    await begin(firewall, call(), HOST);
    clock.advance(HOUR);
    const again = await begin(firewall, call(9000, { mission }), HOST);
    expect(codes(again)).toEqual(["default", "unresolved"]);
    await approve(ana, again);
    expect((await begin(firewall, call(9000, { mission }), HOST)).authority.kind).toBe("answer");
  },
);

test("a read that confirms an unanswered claim does not give the host the next one", async () => {
  const { firewall, call, clock, shop } = await openDesk({ effect: { onRepeat: "run" } });
  shop.apply((await begin(firewall, call(), HOST)).params);
  clock.advance(HOUR);
  expect(await firewall.reconcile()).toMatchObject([{ status: "verified" }]);
  expect((await begin(firewall, call(), HOST)).status).toBe("pending");
});

test("ask takes only host", async () => {
  const { firewall, call } = await openDesk();
  await expect(begin(firewall, call(), { ask: true })).rejects.toThrow('ask to be "host"');
  await expect(run(firewall, call(), () => {}, { ask: "user" })).rejects.toThrow('ask to be "host"');
});
