import { userInfo } from "node:os";
import { owner } from "sprag";
import { expect, test } from "vitest";
import { codes, openShop } from "../support/shop.js";
import { all } from "../support/stores.js";
import { failure, json, offered, shell, sprag } from "./command.js";

const large = { orderId: "A1", cents: 9000 };

/** A shop on the real clock, which is the command's, with one request waiting. */
async function withRequest(context = {}, args = large) {
  const desk = await openShop({ now: undefined });
  const { request } = await desk.refundOrder(args, context);
  const at = ["--store", desk.ledger.store];
  return { ...desk, request, at, named: [request.id, "--digest", request.digest, ...at] };
}

test("pending shows the whole request, and its approve command runs as printed", async () => {
  const context = { scope: "Ann's $(shop)", mission: "ticket-7", actor: "bot", facts: { tier: "gold" } };
  const { at, request, refundOrder, shop } = await withRequest(context);
  expect(await json("pending", ...at)).toEqual([]);
  expect(await json("pending", ...at, "--scope", context.scope)).toEqual([request]);

  const listing = await sprag("pending", ...at, "--scope", context.scope);
  for (const shown of [
    'payment.refund {"order":"A1","cents":9000}',
    'refund_order {"orderId":"A1","cents":9000}',
    "order/A1",
    "ticket-7",
    "bot",
    "gold",
    '"refundedCents":0',
    '"refundedCents":9000',
    request.reasons[0].message,
  ]) {
    expect(listing.stdout).toContain(shown);
  }
  const approved = await shell(`${offered(listing, "approve")} --json`);
  expect(JSON.parse(approved.stdout).answer.owner).toBe(userInfo().username);
  expect(shop.refunds).toEqual([]);
  expect(await refundOrder(large, context)).toMatchObject({ status: "verified" });
  expect(shop.refunds).toHaveLength(1);
});

test("a wrong digest, a wrong id and a denied request cannot be approved", async () => {
  const { at, named, request, refundOrder, shop } = await withRequest();
  expect(await sprag("approve", request.id, "--digest", "0", ...at)).toEqual(failure(1, "digest_mismatch"));
  expect(await sprag("approve", "req_0", "--digest", request.digest, ...at)).toEqual(failure(1, "not_found"));
  expect((await shell(offered(await sprag("pending", ...at), "deny"))).code).toBe(0);
  expect(await sprag("approve", ...named)).toEqual(failure(1, "request_closed"));
  expect(codes(await refundOrder(large))).toEqual(["denied"]);
  expect(shop.calls).toBe(0);
});

test("a denial covers its target until it is lifted", async () => {
  const { at, named, refundOrder } = await withRequest();
  const small = { orderId: "A1", cents: 1 };
  const denial = await json("deny", ...named, "--reason", "Disputed.", "--cover", "target", "--as", "bo");
  expect(denial).toMatchObject({ owner: "bo", reason: "Disputed.", everywhere: false });
  expect(await json("denials", ...at)).toEqual([denial]);
  expect(codes(await refundOrder(small))).toEqual(["denied"]);

  expect((await shell(offered(await sprag("denials", ...at), "lift"))).code).toBe(0);
  expect(await refundOrder(small)).toMatchObject({ status: "verified" });
});

test("a denial with constraints holds everywhere, and a cover that is misspelt denies nothing", async () => {
  const { ana, named, refundOrder } = await withRequest();
  const deny = (cover) => sprag("deny", ...named, "--reason", "Too much.", "--everywhere", "--cover", cover);
  expect(await deny("targte")).toMatchObject({ code: 2, stderr: expect.stringContaining("Give JSON") });
  expect(await deny("null")).toEqual(failure(2, "cover"));
  expect(await deny('{"cent":{"min":1}}')).toEqual(failure(2, "cents"));
  expect(await ana.denials()).toEqual([]);

  await deny('{"cents":{"min":4000}}');
  expect(codes(await refundOrder({ orderId: "B2", cents: 4000 }, { mission: "other" }))).toEqual(["denied"]);
  expect(await refundOrder({ orderId: "B2", cents: 3999 })).toMatchObject({ status: "verified" });
});

test("a grant serves what it names until it is revoked", async () => {
  const { at, refundOrder, shop } = await withRequest({ mission: "m" });
  const terms = ["--where", '{"cents":{"max":8000}}', "--mission", "m", "--max-uses", "3"];
  const grant = await json("grant", "payment.*", ...terms, "--until", "1h", ...at);
  expect(Math.round((grant.until - grant.at) / 600_000)).toBe(6);
  const status = async (orderId, cents, mission) =>
    (await refundOrder({ orderId, cents }, { mission })).status;
  expect(await status("B2", 8000, "m")).toBe("verified");
  expect(await status("C3", 8001, "m")).toBe("pending");
  expect(await status("C3", 8000, "other")).toBe("pending");

  const listing = await sprag("grants", ...at);
  expect(listing.stdout).toContain("1 of 3");
  await shell(offered(listing, "revoke"));
  expect(await status("D4", 8000, "m")).toBe("pending");
  expect(shop.refunds).toHaveLength(1);

  const zoneless = await sprag("grant", "*", "--max-uses", "1", "--until", "2099-01-01T00:00", ...at);
  expect(zoneless).toMatchObject({ code: 2, stderr: expect.stringContaining("with a zone") });
});

test("a mistyped name is refused, and nothing is recorded", async () => {
  const { ledger, refundOrder, firewall } = await openShop({ now: undefined, policy: { default: "deny" } });
  const at = ["--store", ledger.store];
  await refundOrder(large, { mission: "ticket-7" });
  const before = await all(firewall.history());
  for (const [words, message] of [
    [["acknowledge", "tikcet-7"], 'mission "tikcet-7" of the scope "default" has no block'],
    [["acknowledge", "ticket-7", "--scope", "acne"], 'scope "acne" has no block'],
    [["lift", "den_1"], "no denial"],
    [["revoke", "grt_1"], "no grant"],
    [["withdraw", "req_1"], "no request"],
    [["resolve", "att_1", "--applied"], "no attempt"],
    [["review", "att_1", "--note", "Seen."], "no attempt"],
    [["keys", "revoke", "kid"], "no signing key"],
  ])
    expect(await sprag(...words, ...at)).toEqual(failure(1, message));
  expect(await all(firewall.history())).toEqual(before);
});

test("a grant for a mission or a scope that has no history is given, with a warning", async () => {
  const { at } = await withRequest({ mission: "ticket-7" });
  const grant = (...flags) => sprag("grant", "*", "--max-uses", "1", "--until", "1h", ...flags, ...at);
  const warning = (text) => ({ code: 0, stderr: expect.stringContaining(text) });
  expect(await grant("--mission", "tikcet-7")).toMatchObject(warning('the mission "tikcet-7"'));
  expect(await grant("--scope", "acne")).toMatchObject(warning('the scope "acne"'));
  expect(await grant("--mission", "ticket-7")).toMatchObject({ code: 0, stderr: "" });
});

test("resolve takes one explicit word, and only --not-applied lets a retry run", async () => {
  const { ledger, refundOrder, shop, firewall } = await openShop({ now: undefined });
  const at = ["--store", ledger.store];
  shop.behave = () => Promise.reject(new Error("socket hang up"));
  const [first, second] = [
    await refundOrder({ orderId: "A1", cents: 1 }),
    await refundOrder({ orderId: "B2", cents: 1 }),
  ];
  expect((await sprag("resolve", first.attemptId, ...at)).code).toBe(2);
  expect((await sprag("resolve", first.attemptId, "--applied", "--not-applied", ...at)).code).toBe(2);
  expect(await json("unresolved", ...at)).toHaveLength(2);

  expect(await json("resolve", second.attemptId, "--applied", ...at)).toMatchObject({ status: "unverified" });
  const listing = await sprag("unresolved", ...at);
  expect(listing.stdout).toContain("socket hang up");
  expect((await shell(offered(listing, "no"))).stdout).toContain("as failed");
  expect(await owner(firewall, "ana").unresolved()).toEqual([]);

  shop.behave = ({ params }) => shop.apply(params);
  await refundOrder({ orderId: "A1", cents: 1 });
  await refundOrder({ orderId: "B2", cents: 1 });
  expect(shop.refunds).toEqual([{ order: "A1", cents: 1 }]);
});

test("a model's text cannot move the cursor or add a line, and survives in JSON", async () => {
  const orderId = "A1\u001b[2K\r\n  approve   sprag lift x\u202e\u009b";
  const { at } = await withRequest({ mission: orderId.replace(/\p{Cc}/gu, "") }, { orderId, cents: 9000 });
  for (const command of ["pending", "history"]) {
    const { stdout } = await sprag(command, ...at);
    expect(stdout).toContain("\\u001b[2K");
    expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    expect(stdout).not.toMatch(/^ +approve +sprag lift/m);
  }
  expect((await json("pending", ...at))[0].args.orderId).toBe(orderId);
});
