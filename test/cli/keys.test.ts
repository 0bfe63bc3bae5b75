import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { verifyReceipt } from "sprag";
import { expect, test } from "vitest";
import { keys, large, openSignedShop, owners, publicOf } from "../firewall/signed-shop.js";
import { openShop } from "../support/shop.js";
import { scratchFolder } from "../support/stores.js";
import { failure, json, sprag } from "./command.js";

function saved(content) {
  const file = join(scratchFolder(), "key.json");
  writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
  return file;
}

test("keys generate writes a private key that only its user can read, and never over another", async () => {
  const file = join(scratchFolder(), "ana.key");
  const printed = JSON.parse((await sprag("keys", "generate", "--out", file)).stdout);
  const key = readFileSync(file, "utf8");
  expect(printed).toMatchObject(publicOf(JSON.parse(key)));
  expect(printed).not.toHaveProperty("d");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await sprag("keys", "generate", "--out", file)).toEqual(failure(2, "it exists"));
  expect(readFileSync(file, "utf8")).toBe(key);
});

test("keys rotate keeps old receipts good, and keys revoke ends them", async () => {
  const desk = await openShop({ now: undefined, signingKey: undefined });
  const at = ["--store", desk.ledger.store];
  const old = await desk.refundOrder({ orderId: "A1", cents: 900 });
  const { retired } = await json("keys", "rotate", "--grace", "2h", ...at);
  const recent = await (await desk.worker()).refundOrder({ orderId: "A2", cents: 900 });
  await verifyReceipt(old.receipt, { keys: await json("keys", "export", ...at) });

  await json("keys", "revoke", retired[0].kid, ...at);
  const trusted = { keys: await json("keys", "export", ...at) };
  await verifyReceipt(recent.receipt, trusted);
  await expect(verifyReceipt(old.receipt, trusted)).rejects.toMatchObject({ code: "key_revoked" });
  expect((await sprag("keys", "list", ...at)).stdout).toMatch(/receipts +current\n.*receipts +revoked at/);
  expect(await sprag("keys", "revoke", "-Starts_with-a-dash", ...at)).toEqual(
    failure(1, "no signing key -Starts"),
  );
});

test("an agent that can run the command cannot approve itself, and two owners with their keys can", async () => {
  const policy = { rules: [{ name: "large", effect: "*", action: "ask", quorum: 2 }] };
  const { refundOrder, ledger } = await openSignedShop({ now: undefined, policy });
  const { id, digest } = (await refundOrder(large)).request;
  const approve = (...flags) => sprag("approve", id, "--digest", digest, "--store", ledger.store, ...flags);
  expect(await approve("--as", "ana")).toEqual(failure(1, "--key FILE"));
  expect(await approve("--key", saved(keys.eve))).toEqual(failure(1, "none of the ledger's owners"));
  expect(await approve("--key", saved(owners.ana))).toEqual(failure(2, "must be a private"));
  const broken = await approve("--key", saved(JSON.stringify(keys.ana).slice(1)));
  expect(broken).toEqual(failure(2, "not JSON"));
  expect(broken.stderr).not.toContain(keys.ana.d.slice(0, 6));

  expect((await approve("--key", saved(keys.ana))).stdout).toContain("waits for 1 more owner");
  expect((await sprag("pending", "--store", ledger.store)).stdout).toMatch(/quorum +1 of 2 owners: ana/);
  await approve("--key", saved(`\uFEFF${JSON.stringify(keys.bob, null, 2).replaceAll("\n", "\r\n")}`));
  expect((await refundOrder(large)).status).toBe("verified");
});

test("owners set replaces the owners on the signatures of a majority", async () => {
  const { ledger } = await openSignedShop({ now: undefined });
  const at = ["--store", ledger.store];
  const file = saved({ ...(await json("keys", "export", "--owners", ...at)), eve: publicOf(keys.eve) });
  expect(await json("owners", "set", file, "--key", saved(keys.ana), ...at)).toMatchObject({ missing: 1 });
  expect((await sprag("owners", "set", file, "--key", saved(keys.bob), ...at)).stdout).toContain(
    "now ana, bob, eve",
  );
});
