import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "vitest";
import { openShop } from "../../support/shop.js";
import { all, scratchFolder } from "../../support/stores.js";
import { button, expectUsable, link, openConsole, region, shows, test } from "./chromium.js";

/** The same token, with one word of its payload changed. */
function tampered(token) {
  const [header, payload, signature] = token.split(".");
  const changed = Buffer.from(payload, "base64url").toString().replace("refund_order", "refund_other");
  return [header, Buffer.from(changed).toString("base64url"), signature].join(".");
}

test("the verifier, opened from disk with the network off, accepts a bundle and refuses a tampered one", async () => {
  const { firewall, refundOrder, shop, ana } = await openShop();
  for (const orderId of ["A1", "A2", "A3"]) await refundOrder({ orderId, cents: 100 });
  const receipts = await all(firewall.receipts());
  shop.behave = () => "Done.";
  const mismatch = await refundOrder({ orderId: "A4", cents: 100 }, { mission: "another" });

  shop.behave = () => Promise.reject(new Error("Timed out."));
  const { attemptId } = await refundOrder({ orderId: "A5", cents: 100 }, { mission: "lost" });
  await ana.resolve(attemptId, { applied: false });

  const folder = scratchFolder();
  const page = await openConsole(firewall);
  await link(page, "Proof").click();
  await link(page, /^default/).click();
  await shows(page, "3 verified");
  for (const what of ["bundle", "keys", "verifier"]) {
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByText(`Download the ${what}`).click(),
    ]);
    await download.saveAs(join(folder, download.suggestedFilename()));
  }
  const bundle = readFileSync(join(folder, "default.jsonl"), "utf8");

  await page.context().setOffline(true);
  await page.goto("about:blank");
  const requested = [];
  page.on("request", (request) => requested.push(request.url()));
  const address = pathToFileURL(join(folder, "verify.html")).href;
  await page.goto(address);
  const verdict = page.getByRole("status");
  await expectUsable(page, "verifier-empty");
  async function drop(text) {
    const dataTransfer = await page.evaluateHandle((content) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([content], "dropped.jsonl"));
      return transfer;
    }, text);
    await region(page, "Receipt or bundle").dispatchEvent("drop", { dataTransfer });
  }

  await page.getByLabel("Public keys, as a file").setInputFiles(join(folder, "default.jsonl"));
  await page.getByLabel("Receipt or bundle, as a file").setInputFiles(join(folder, "keys.json"));
  await shows(verdict, "The two files are swapped.");
  await page.getByLabel("Public keys, as a file").setInputFiles(join(folder, "keys.json"));
  await page.getByLabel("Receipt or bundle, as a file").setInputFiles(join(folder, "default.jsonl"));
  await shows(verdict, "Genuine and verified");
  await shows(verdict, "3 verified");
  await expectUsable(page, "verifier");

  await page.getByText("Check owners' signatures too").click();
  await page.getByLabel("Owners' keys, as a file").setInputFiles(join(folder, "default.jsonl"));
  await shows(verdict, "was given a receipt or a bundle");
  await button(region(page, "Owners' keys"), "Remove").click();
  await shows(verdict, "Genuine and verified");
  await drop((await all(firewall.receipts({ mission: "lost" }))).join("\n"));
  await shows(verdict, "2 receipts of 1 attempt");
  expect(await verdict.locator(".pill").allInnerTexts()).toEqual(["1 did not happen"]);

  await drop(bundle.replace(receipts[1], tampered(receipts[1])));
  await shows(verdict, "bad_signature");
  await expectUsable(page, "verifier-refused");
  await drop(`\uFEFF${bundle.replaceAll("\n", "\r\n")}`);
  await shows(verdict, "Genuine and verified");
  await drop([receipts[0], receipts[2]].join("\n"));
  await shows(verdict, "broken_chain");
  await page.getByLabel("Receipt or bundle, as text").fill(mismatch.receipt);
  await shows(verdict, "Genuine, but not all of it is verified");
  expect(await page.locator(".proved").count()).toBe(0);

  const stranger = await openShop();
  await page.getByLabel("Public keys, as text").fill(JSON.stringify(await stranger.firewall.publicKeys()));
  await shows(verdict, "unknown_key");
  await page.getByLabel("Public keys, as text").fill("keys");
  await shows(verdict, "The keys are not JSON");
  expect(requested).toEqual([address]);
});
