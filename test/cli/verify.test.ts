import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateSigningKey } from "sprag/receipts";
import { expect, test } from "vitest";
import { openShop } from "../support/shop.js";
import { all, open, scratchFolder, sqlOn } from "../support/stores.js";
import { failure, json, shell, sprag, spragProcess } from "./command.js";

/** Three verified receipts in one mission, and a mismatch in another. */
async function withReceipts() {
  const { firewall, ledger, refundOrder, shop } = await openShop();
  for (const cents of [1, 2, 3]) await refundOrder({ orderId: "A1", cents }, { mission: "a" });
  shop.behave = () => "ok";
  await refundOrder({ orderId: "B2", cents: 1 }, { mission: "b" });
  const folder = scratchFolder();
  const save = (name, text) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const keys = save("keys.json", JSON.stringify(await firewall.publicKeys()));
  const signingKey = save("private.json", JSON.stringify(ledger.signingKey));
  return {
    store: ledger.store,
    signingKey,
    refundOrder,
    receipts: await all(firewall.receipts()),
    keys,
    save,
  };
}

test("what receipts and keys export print verifies offline, as the store does", async () => {
  const { store, receipts, save } = await withReceipts();
  const proof = await json("verify", "--store", store);
  expect(proof).toMatchObject({ count: 4, statuses: { verified: 3, mismatch: 1, unknown: 0 } });
  expect(await json("receipts", "--store", store)).toEqual(receipts);

  const exported = (await sprag("keys", "export", "--store", store)).stdout;
  expect(JSON.parse(exported).keys[0]).not.toHaveProperty("d");
  // As an editor on Windows would save them.
  const keys = save("exported.json", `\ufeff${exported}`);
  const lines = (await sprag("receipts", "--store", store)).stdout.replaceAll("\n", "\r\n");
  const offline = await json("verify", save("receipts.txt", `\ufeff${lines}\r\n`), "--keys", keys);
  expect(offline).toMatchObject({ statuses: proof.statuses, heads: proof.heads });

  const piped = await shell(`sprag receipts --mission a | sprag verify - --keys ${keys}`, {
    SPRAG_STORE: store,
  });
  expect(piped.stdout).toContain("Checked 3 receipts in 1 mission: 3 verified, 0 unverified, 0 mismatch");
  expect(piped.stdout).toContain("Not proved: that no mission, or end of one, was left out.");
});

test("a changed, missing or foreign receipt fails, and its line is named", async () => {
  const { receipts, keys, save } = await withReceipts();
  const verify = (lines, ...flags) =>
    sprag("verify", save("r.txt", lines.join("\n")), "--keys", keys, ...flags);
  const [header, payload, signature] = receipts[3].split(".");
  const flattering = Buffer.from(payload, "base64url").toString().replace("mismatch", "verified");
  const changed = [header, Buffer.from(flattering).toString("base64url"), signature].join(".");

  expect(await verify(receipts.with(3, changed))).toEqual(failure(1, "Line 4: .*bad_signature"));
  expect(await verify(receipts.toSpliced(1, 1))).toEqual(failure(1, "Line 2: .*broken_chain"));
  expect(await verify(receipts, "--scope", "acme")).toEqual(failure(1, "wrong_scope"));
});

test("a store fails under another ledger's keys, and when its last receipt is gone", async () => {
  const { store, save } = await withReceipts();
  const foreign = save("foreign.json", JSON.stringify(await (await open()).publicKeys()));
  expect(await sprag("verify", "--store", store, "--keys", foreign)).toEqual(failure(1, "unknown_key"));

  const guards = await sqlOn(
    store,
    "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'receipts'",
  );
  for (const { name } of guards) await sqlOn(store, `DROP TRIGGER ${name}`);
  await sqlOn(store, "DELETE FROM receipts WHERE mission = 'b'");
  expect(await sprag("verify", "--store", store)).toEqual(failure(1, "4 settlements.*3 receipts"));
});

test("files that cannot be used are refused at once", async () => {
  const { receipts, keys, save } = await withReceipts();
  const file = save("r.txt", receipts.join("\n"));
  expect(await sprag("verify", file)).toMatchObject({ code: 2, stderr: expect.stringContaining("--keys") });
  expect(await sprag("verify", `${file}.missing`, "--keys", keys)).toEqual(failure(2, "ENOENT"));
  expect(await sprag("verify", file, "--keys", file)).toEqual(failure(2, "not JSON"));
  expect(await sprag("verify", file, "--keys", save("list.json", "[]"))).toEqual(failure(2, "JWKS"));
  expect(await spragProcess("verify", "/dev/zero", "--keys", keys)).toEqual(failure(1, "not UTF-8"));
  expect(await spragProcess("verify", file, "--keys", "/dev/zero")).toEqual(failure(2, "at most 1 MiB"));
});

test("an exported bundle verifies offline, continues a checkpoint, and fails when it is cut", async () => {
  const { store, signingKey, keys, save, refundOrder } = await withReceipts();
  const signing = ["--store", store, "--signing-key", signingKey];
  const earlier = save("earlier.jws", (await sprag("checkpoint", ...signing)).stdout);
  await refundOrder({ orderId: "C3", cents: 1 }, { mission: "c" });
  const { stdout: bundle } = await sprag("export", ...signing);
  const { stdout } = await sprag("verify", save("audit.jsonl", bundle), "--keys", keys, "--since", earlier);
  expect(stdout).toMatch(
    /^Checked 5 receipts in 3 missions.*Proved: none was left out.*continue the 4 receipts/s,
  );

  const cut = save("cut.jsonl", bundle.split("\n").slice(0, 5).join("\n"));
  expect(await sprag("verify", cut, "--keys", keys)).toEqual(failure(1, "only 4 are here.*bad_bundle"));

  const out = `${earlier}.jsonl`;
  expect(await sprag("export", "--mission", "typo", "--out", out, ...signing)).toEqual(
    failure(1, "not_found"),
  );
  expect(existsSync(out)).toBe(false);
  await sprag("export", "--mission", "a", "--out", out, ...signing);
  expect(await json("verify", out, "--keys", keys)).toMatchObject({ count: 3, head: { mission: "a" } });
});

test("export signs only with a key that the ledger already has", async () => {
  const { store, save } = await withReceipts();
  expect(await sprag("export", "--store", store)).toEqual(failure(3, "Pass --signing-key"));
  const other = save("other.json", JSON.stringify(generateSigningKey()));
  expect(await sprag("export", "--store", store, "--signing-key", other)).toEqual(
    failure(2, "not a key that"),
  );
});

test("another tenant's loose receipts pass only when that is asked for", async () => {
  const { refundOrder, receipts, keys, save } = await withReceipts();
  const { receipt } = await refundOrder({ orderId: "A1", cents: 1 }, { scope: "acme" });
  const verify = (lines, ...flags) =>
    sprag("verify", save("r.txt", lines.join("\n")), "--keys", keys, ...flags);
  expect(await verify([receipt])).toEqual(failure(1, "--all-scopes.*wrong_scope"));
  expect(await verify([...receipts, receipt])).toEqual(failure(1, "wrong_scope"));
  expect((await verify([receipt], "--scope", "acme")).code).toBe(0);
  expect((await verify([...receipts, receipt], "--all-scopes")).code).toBe(0);
});
