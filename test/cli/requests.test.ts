import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateSigningKey } from "sprag";
import { expect, test } from "vitest";
import { publicOf } from "../firewall/signed-shop.js";
import { large, MINUTE, openDesk } from "../firewall/support-desk.js";
import { HOUR, manualClock } from "../support/shop.js";
import { scratchFolder } from "../support/stores.js";
import { failure, offered, shell, spragWith } from "./command.js";

/** The agent's clock starts `agoMs` behind the command's. */
async function openCommand({ agoMs = 0, ...options } = {}) {
  const clock = manualClock(Date.now() - agoMs);
  const describe = ({ order, cents }) => `Refund $${cents / 100} on order ${order}`;
  const desk = await openDesk({ now: clock.now, effect: { describe }, ...options });
  const env = { SPRAG_STORE: desk.ledger.store };
  const sprag = spragWith({ env });
  const json = async (...args) => JSON.parse((await sprag(...args, "--json")).stdout);
  const ask = async (orderId, context) => (await desk.refundOrder({ ...large, orderId }, context)).request;
  const answer = (verb, { id, digest }, ...flags) => sprag(verb, id, "--digest", digest, ...flags);
  return { ...desk, env, sprag, json, ask, answer };
}

test("pending and show lead with the description, and say who may approve until when", async () => {
  const { sprag, ask, answer } = await openCommand();
  const request = await ask("A1");
  const at = (ms) => new Date(request.requestedAt + ms).toISOString().replace(/\.\d+/, "");
  const { stdout } = await sprag("pending");
  expect(stdout.split("\n")[1]).toBe("  what      Refund $900 on order A1");
  expect(stdout).toContain(
    `  needs     ana or bob; from ${at(30 * MINUTE)} also lena (the rule large)\n  until     ${at(4 * HOUR)}\n`,
  );
  expect((await sprag("show", request.id.slice(0, -3))).stdout).toBe(stdout);
  await answer("decline", request, "--reason", "Wrong order.", "--as", "carl");
  expect((await sprag("show", request.id)).stdout).toMatch(
    /status +declined, answered by carl at .*: Wrong order\./,
  );
  expect((await sprag("explain", request.id)).stdout).toContain("carl declined it: Wrong order.");
  expect(await sprag("show", "req_none")).toEqual(failure(1, "not_found"));
});

test("pending takes each filter", async () => {
  const { json, ask } = await openCommand();
  await ask("A1", { mission: "chat-1" });
  await ask("B2");
  const orders = async (...flags) =>
    (await json("pending", ...flags)).map(({ effect }) => effect.params.order);
  expect(await orders("--mission", "chat-1")).toEqual(["A1"]);
  expect(await orders("--target", "order/B2")).toEqual(["B2"]);
  expect(await orders("--search", "refund b2")).toEqual(["B2"]);
  expect(await orders("--effect", "mail.*")).toEqual([]);
  expect(await orders("--effect", "payment.*", "--mine", "--as", "ana")).toEqual(["A1", "B2"]);
  expect(await orders("--mine", "--as", "carl")).toEqual([]);
});

test("an amendment from the command runs once, and a withdrawn request takes no answer", async () => {
  const { sprag, ask, answer, firewall, refundOrder, shop } = await openCommand();
  const [first, second] = [await ask("A1"), await ask("A2")];
  const amend = (params, name = "ana") => answer("amend", first, "--params", params, "--as", name);
  expect(await amend('{"cents":400}', "carl")).toEqual(failure(1, "not_an_approver"));
  expect(await amend('{"cent":400}')).toEqual(failure(2, "no param"));
  expect(await amend('{"cents":90000}')).toEqual(failure(2, "changes nothing"));
  expect(await amend("cents=400")).toMatchObject({ code: 2, stderr: expect.stringContaining("Give JSON") });
  expect((await amend('{"cents":400}')).stdout).toContain(`Amended ${first.id} to req_`);
  await sprag("withdraw", second.id);
  expect(await answer("approve", second, "--as", "ana")).toEqual(failure(1, "was withdrawn"));
  await firewall.runApproved({ tools: [refundOrder] });
  expect(shop.refunds).toEqual([{ order: "A1", cents: 400 }]);
  expect((await sprag("explain", first.id)).stdout).toMatch(/ana amended it.*It ended verified/s);
});

test("review amends and declines, and asks again after a slip", async () => {
  const { env, ask, firewall, refundOrder, shop } = await openCommand();
  for (const order of ["A1", "A2"]) await ask(order);
  const typed = `printf '%s\\n' amend 400 amend '{"cents":400}' decline No.`;
  const { stdout, stderr } = await shell(`${typed} | sprag review --mine --as ana`, env);
  expect(stderr).toContain("names no param");
  expect(stdout).toContain("0 approved, 1 amended, 1 declined, 0 denied, 0 still waiting.");
  await firewall.runApproved({ tools: [refundOrder] });
  expect(shop.refunds).toEqual([{ order: "A1", cents: 400 }]);
});

test("status exits 1 until each entry, in any scope, has been dealt with", async () => {
  const { sprag, json, env, ask, shop, refundOrder } = await openCommand({ agoMs: 5 * HOUR });
  const { id } = await ask("A1", { scope: "acme" });
  expect(await sprag("status")).toMatchObject({
    code: 0,
    stdout: 'Nothing needs attention in the scope "default".\n',
  });
  shop.behave = () => Promise.reject(new Error("The line went dead."));
  const { attemptId } = await refundOrder({ orderId: "A2", cents: 100 });
  expect(await json("status", "--all-scopes")).toMatchObject([{ kind: "unknown" }, { kind: "expired", id }]);
  const status = await sprag("status", "--all-scopes");
  expect(status).toMatchObject({ code: 1, stdout: expect.stringContaining("Refund $900 on order A1") });
  expect(await sprag("review", id, "--scope", "acme", "--note", "Seen.", "--as", "ana")).toEqual(
    failure(1, "not_an_approver"),
  );
  expect(await shell(`${offered(status, "review")} --as lena`, env)).toMatchObject({ code: 0 });
  await sprag("resolve", attemptId, "--not-applied", "--as", "lena");
  expect(await sprag("status", "--all-scopes", "--json")).toMatchObject({ code: 0, stdout: "[]\n" });
});

test("owners sign a decline, an amendment and a review, and each verifier checks them", async () => {
  const keys = Object.fromEntries(["ana", "bob", "lena"].map((name) => [name, generateSigningKey()]));
  const owners = Object.fromEntries(Object.entries(keys).map(([name, key]) => [name, publicOf(key)]));
  const { sprag, json, ask, answer, worker } = await openCommand({
    agoMs: 5 * HOUR,
    owners,
    signingKey: undefined,
  });
  const folder = scratchFolder();
  function saved(name, content) {
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
    return join(folder, name);
  }
  const expired = await ask("A1");
  const { firewall, refundOrder } = await worker({ now: Date.now });
  const askNow = async (orderId) => (await refundOrder({ ...large, orderId })).request;
  const actions = {
    bob: answer.bind(null, "decline", await askNow("A2"), "--reason", "No."),
    ana: answer.bind(null, "amend", await askNow("A3"), "--params", '{"cents":400}'),
    lena: sprag.bind(null, "review", expired.id, "--note", "Seen."),
  };
  for (const [name, act] of Object.entries(actions)) {
    expect(await act("--as", name)).toEqual(failure(1, "owner_unverified"));
    expect(await act("--key", saved(name, keys[name]))).toMatchObject({ code: 0 });
  }
  await firewall.runApproved({ tools: [refundOrder] });

  expect(await sprag("doctor")).toMatchObject({ code: 0 });
  const bundle = [
    saved("bundle", (await sprag("export")).stdout),
    "--keys",
    saved("keys", await json("keys", "export")),
  ];
  for (const source of [bundle, []]) {
    const verify = (trusted) => sprag("verify", ...source, "--owners", saved("owners", trusted));
    expect(await verify(owners)).toMatchObject({ code: 0 });
    for (const name of Object.keys(actions))
      expect(await verify({ ...owners, [name]: publicOf(generateSigningKey()) })).toEqual(failure(1, name));
  }
});
