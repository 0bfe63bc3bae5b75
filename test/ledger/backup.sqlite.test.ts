import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { verifyChain } from "sprag";
import { expect, test } from "vitest";
import { failure, json, sprag, spragProcess } from "../cli/command.js";
import { openShop } from "../support/shop.js";
import { open, scratchFolder } from "../support/stores.js";

test("a backup of a ledger that is taking calls is whole, and holds every call made before it", async () => {
  const { refundOrder, ledger, firewall } = await openShop();
  let orders = 0;
  const call = () => refundOrder({ orderId: `O${orders++}`, cents: 1 });
  while (orders < 20) await call();

  const folder = scratchFolder();
  const copy = join(folder, "it's a copy.db");
  let copying = true;
  const backup = spragProcess("backup", copy, "--store", ledger.store, "--json").finally(() => {
    copying = false;
  });
  while (copying) expect((await call()).status).toBe("verified");

  const { code, stdout, stderr } = await backup;
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(JSON.parse(stdout)).toEqual({ ledgerId: firewall.ledgerId, file: copy, bytes: statSync(copy).size });
  expect(readdirSync(folder)).toEqual(["it's a copy.db"]);
  expect(statSync(copy).mode & 0o077).toBe(0);
  expect(await json("doctor", "--store", copy)).toMatchObject({ sound: true });
  const restored = await open({ store: copy, ledgerId: firewall.ledgerId });
  const { count } = await verifyChain(restored.receipts(), { keys: await firewall.publicKeys() });
  expect(count).toBeGreaterThanOrEqual(20);
});

test("a backup overwrites nothing, and leaves nothing when it fails", async () => {
  const { store } = (await openShop()).ledger;
  const folder = scratchFolder();
  const [taken, free] = [join(folder, "taken.db"), join(folder, "free.db")];
  writeFileSync(taken, "mine");
  expect(await sprag("backup", taken, "--store", store)).toEqual(failure(2, "exists"));
  expect(await sprag("backup", free, "--store", taken)).toEqual(failure(3, "not a Sprag ledger"));
  expect(await sprag("backup", join(free, "x.db"), "--store", store)).toEqual(failure(3, "was not written"));
  expect(await sprag("backup", free, "--store", "postgres://127.0.0.1/shop")).toEqual(failure(2, "pg_dump"));
  expect(readdirSync(folder)).toEqual(["taken.db"]);
  expect(readFileSync(taken, "utf8")).toBe("mine");
});
