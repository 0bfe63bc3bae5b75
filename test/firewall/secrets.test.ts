import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineEffect, governed, owner, toToolResult, verifyReceipt } from "sprag";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { approve, codes, deny, HOUR, manualClock } from "../support/shop.js";
import { all, freshStore, open, scratchFolder } from "../support/stores.js";

const secretKey = "0123456789abcdef0123456789abcdef";
const PASSWORD = 'hunter2/"tr0ub4dor"';

async function openAccounts(options = {}) {
  const accounts = { ana: { password: "old-s3cret" }, admin: { password: "old-s3cret" } };
  const setPassword = defineEffect({
    type: "account.password",
    params: z.object({
      user: z.string(),
      password: z
        .string()
        .trim()
        .refine((text) => !text.includes("!"), { error: ({ input }) => `${input} has a bang` }),
    }),
    secret: ["password"],
    target: ({ user }) => `account/${user}`,
    read: ({ user }) => accounts[user],
    expect: ({ password }) => ({ password }),
  });
  const clock = manualClock();
  const firewall = await open({
    effects: [setPassword],
    secretKey,
    policy: { default: "allow" },
    now: clock.now,
    ...options,
  });
  const target = { behave: ({ user, password }) => Object.assign(accounts[user], { password }) };
  const change = governed(
    firewall,
    { tool: "set_password", effect: ({ user, to }) => setPassword({ user, password: to }) },
    (_, { params }) => target.behave(params),
  );
  return { firewall, accounts, setPassword, change, target, clock, ana: owner(firewall, "ana") };
}

test("a secret reaches the tool, and no stored byte, event or output", async () => {
  const folder = scratchFolder();
  const events = [];
  const policy = {
    rules: [
      {
        name: "leaky",
        effect: "*",
        action: "deny",
        when: ({ params, facts }) => facts.crash === true && JSON.parse(params.password),
      },
    ],
    limits: [{ name: "reuse", effect: "*", max: 9, per: ({ params }) => params.password }],
  };
  const { change, accounts, target, firewall, ana } = await openAccounts({
    store: join(folder, "sprag.db"),
    policy,
    onEvent: (event) => events.push(event),
  });
  const outcomes = [];
  const call = async (to, context) =>
    outcomes[outcomes.push(await change({ user: "ana", to, hint: `is ${to}` }, context)) - 1];
  const approved = async (to) => (await approve(ana, await call(to))) && call(to);

  expect((await approved(` ${PASSWORD} `)).status).toBe("verified");
  expect(accounts.ana.password).toBe(PASSWORD);
  target.behave = () => "ok";
  expect((await approved(`${PASSWORD}2`)).status).toBe("mismatch");
  target.behave = ({ password }) => {
    throw new Error(
      `PUT /?p=${encodeURIComponent(password)} ${JSON.stringify({ password })} ${btoa(password)}`,
    );
  };
  expect((await approved(`${PASSWORD}3`)).status).toBe("unknown");
  expect(codes(await call(`${PASSWORD}!`))).toEqual(["invalid_effect"]);
  expect(codes(await call("hunter2", { facts: { crash: true, typed: "hunter2" } }))).toEqual(["rule_error"]);

  const payloads = (await all(firewall.receipts())).map((jws) =>
    Buffer.from(jws.split(".")[1], "base64url").toString(),
  );
  const files = readdirSync(folder).map((name) => readFileSync(join(folder, name), "latin1"));
  const everything = JSON.stringify([outcomes, outcomes.map(toToolResult), events, payloads, files]);
  for (const spelling of ["hunter2", "tr0ub4dor", "old-s3cret", btoa(`${PASSWORD}3`)]) {
    expect(everything.includes(spelling), spelling).toBe(false);
  }
  expect(everything.includes("account/ana")).toBe(true);
});

test("secrets still tell operations apart, and a receipt binds the other params", async () => {
  const { change, firewall, setPassword } = await openAccounts();
  const { receipt } = await change({ user: "ana", to: "first" });
  expect((await change({ user: "ana", to: "first" })).replayed).toBe(true);
  expect((await change({ user: "ana", to: "second" })).replayed).toBe(false);

  const keys = await firewall.publicKeys();
  const claims = await verifyReceipt(receipt, {
    keys,
    effect: setPassword({ user: "ana", password: "anything" }),
  });
  expect(claims.effect.params.password).toMatch(/^hmac:[0-9a-f]{64}$/);
  await expect(
    verifyReceipt(receipt, { keys, effect: setPassword({ user: "admin", password: "first" }) }),
  ).rejects.toMatchObject({
    code: "wrong_effect",
  });
});

test("a secret that spells the target does not hide the target from a denial", async () => {
  const { change, ana } = await openAccounts({ policy: {} });
  await deny(ana, await change({ user: "admin", to: "x1" }), { cover: "target" });
  expect(codes(await change({ user: "admin", to: "admin" }))).toEqual(["denied"]);
});

test("resume and covers refuse a secret, and only a retry that brings it can read back", async () => {
  const { change, ana, target, accounts, firewall, clock } = await openAccounts({ policy: {} });
  const args = { user: "ana", to: PASSWORD };
  const pending = await change(args);
  await expect(deny(ana, pending, { cover: { password: { equals: PASSWORD } } })).rejects.toThrow(
    "which is secret",
  );
  await approve(ana, pending);
  await expect(change.resume(pending.request.id)).rejects.toMatchObject({ code: "secret_not_stored" });

  target.behave = () => Promise.reject(new Error("timeout"));
  await change(args);
  accounts.ana.password = PASSWORD;
  clock.advance(HOUR);
  expect(await firewall.reconcile()).toMatchObject([{ status: "unknown" }]);
  expect((await change(args)).status).toBe("verified");
});

test("the ledger pins the secret key, and an owner's process needs none", async () => {
  const ledger = await freshStore();
  await openAccounts(ledger);
  await expect(openAccounts({ ...ledger, secretKey: secretKey.toUpperCase() })).rejects.toMatchObject({
    code: "wrong_secret_key",
  });
  expect(await owner(await open({ store: ledger.store }), "ana").pending()).toEqual([]);
});

describe("scrubbing changes no verdict", () => {
  async function setter(options, tool, spec = {}) {
    const effect = defineEffect({
      type: "set",
      params: z.object({ pin: z.string() }),
      secret: ["pin"],
      ...options,
    });
    const firewall = await open({ effects: [effect], secretKey, policy: { default: "allow" } });
    return {
      firewall,
      set: governed(
        firewall,
        { tool: "set", effect, ...spec, ...(spec.effect && { effect: spec.effect(effect) }) },
        tool,
      ),
    };
  }

  test("a check for a changed secret does not pass against the stored state", async () => {
    const check = (_, before, observed) => observed.pin !== before.pin;
    const { set } = await setter({ read: () => ({ pin: "old" }), check }, () =>
      Promise.reject(new Error("timeout")),
    );
    expect([(await set({ pin: "new" })).status, (await set({ pin: "new" })).status]).toEqual([
      "unknown",
      "unknown",
    ]);
  });

  test("a target that stored the escaped secret is a mismatch", async () => {
    const card = { code: "" };
    const { set } = await setter({ read: () => card, expect: ({ pin }) => ({ code: pin }) }, ({ pin }) => {
      card.code = encodeURIComponent(pin);
    });
    expect((await set({ pin: "p@ss word" })).status).toBe("mismatch");
  });

  test("a ref that happens to contain the secret is read as it is", async () => {
    const options = { read: (_, { ref }) => ref === "card-91234", expect: () => true };
    const { set } = await setter(options, () => "card-91234", { ref: (id) => id });
    expect((await set({ pin: "1234" })).status).toBe("verified");
  });

  test("and it reaches a form-encoded error, a key, and the argument that the secret was built from", async () => {
    const spec = {
      effect:
        (effect) =>
        ({ token }) =>
          effect({ pin: `Bearer ${token}` }),
    };
    const { set, firewall } = await setter(
      {},
      (_, { params }) => Promise.reject(new Error(`${new URLSearchParams(params)}`)),
      spec,
    );
    await set({ token: "hunter2!hunter2" }, { key: "Bearer hunter2!hunter2" });
    const events = await all(firewall.history());
    expect(events).toHaveLength(2);
    expect(JSON.stringify(events)).not.toContain("hunter2");
  });
});
