import { expect, test } from "vitest";
import { openShop } from "../support/shop.js";
import { all } from "../support/stores.js";
import { failure, json, offered, shell, sprag } from "./command.js";

test("an owner with no signing key answers, resolves and verifies on PostgreSQL", async () => {
  const { firewall, ledger, refundOrder, shop } = await openShop({ now: undefined });
  const at = ["--store", ledger.store];
  const large = { orderId: "A1", cents: 9000 };
  await refundOrder(large);
  const env = { SPRAG_STORE: ledger.store };
  const approval = await shell(offered(await shell("sprag pending", env), "approve"), env);
  expect(approval).toMatchObject({ code: 0, stderr: "" });
  shop.behave = () => Promise.reject(new Error("socket hang up"));
  const { attemptId } = await refundOrder(large);
  expect(await json("resolve", attemptId, "--applied", ...at)).toEqual({ attemptId, status: "unverified" });

  // That receipt waits for a process that has the key.
  expect(await sprag("verify", ...at)).toEqual(failure(3, "signer_unavailable"));
  await all(firewall.receipts());
  expect(await json("verify", ...at)).toMatchObject({ count: 2, statuses: { unknown: 1, unverified: 1 } });
});
