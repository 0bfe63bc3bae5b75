// How `finish` finds a claim, and what it makes of a host's report.
import { defineEffect } from "sprag";
import { begin, finish } from "sprag/host";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { all, freshStore, open } from "../support/stores.js";

async function openVault(secret?) {
  const params = z.object({ name: z.string(), token: z.string() });
  const effect = defineEffect({ type: "key.rotate", params, secret });
  const options = { effects: [effect], policy: { default: "allow" }, secretKey: "k".repeat(16) };
  const firewall = await open({ ...(await freshStore()), ...options });
  const claim = (args) =>
    begin(firewall, { tool: "rotate", effect: effect(args), args, context: { callId: "call_1" } });
  return { firewall, effect, claim };
}
const first = { name: "web", token: "hunter2-web" };
const second = { name: "db", token: "hunter2-db" };

test.each([
  ["no secret", undefined],
  ["a secret", ["token"]],
])("two claims under one call id, with %s, are told apart by their arguments", async (_, secret) => {
  const { firewall, effect, claim } = await openVault(secret);
  const [one, two] = [await claim(first), await claim(second)];
  const end = (args) => finish(firewall, { callId: "call_1" }, { result: "ok" }, { args, effect });
  expect(await end(first)).toMatchObject({ attemptId: one.attemptId, replayed: false });
  expect(await end(first)).toMatchObject({ attemptId: one.attemptId, replayed: true });
  expect(await end(second)).toMatchObject({ attemptId: two.attemptId, replayed: false });
  expect((await all(firewall.history())).filter(({ inputDiffered }) => inputDiffered)).toEqual([]);
});

describe("with a secret and a copied handoff, inputDiffered", () => {
  test.each([
    ["is not set for the same arguments", first, false, undefined],
    ["is not set where only the secret could tell", { ...first, token: "other" }, false, undefined],
    ["is set where another argument differs", { ...first, name: "db" }, false, true],
    ["is set for one more argument", { ...first, force: true }, false, true],
    ["is set where effect shows another secret", { ...first, token: "other" }, true, true],
  ])("%s", async (_, args, withEffect, expected) => {
    const { firewall, effect, claim } = await openVault(["token"]);
    const { handoff } = await claim(first);
    await finish(firewall, { ...handoff }, { result: "ok" }, { args, ...(withEffect && { effect }) });
    const { type, inputDiffered } = (await all(firewall.history())).at(-1);
    expect([type, inputDiffered]).toEqual(["settled", expected]);
  });
});

test("a reply with neither result nor error is refused, and settles nothing", async () => {
  const { firewall, claim } = await openVault();
  const { handoff } = await claim(first);
  for (const reply of [{}, { spent: {} }])
    await expect(finish(firewall, handoff, reply)).rejects.toMatchObject({ code: "invalid_argument" });
  expect(await finish(firewall, handoff, { result: undefined })).toMatchObject({
    status: "unverified",
    replayed: false,
  });
});
