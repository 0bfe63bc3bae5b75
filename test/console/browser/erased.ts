import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { exportBundle } from "sprag";
import { expect } from "vitest";
import { openDepot, parcelOf, serve, why } from "../../firewall/erasure-desk.js";
import { deny } from "../../support/shop.js";
import { all, scratchFolder } from "../../support/stores.js";
import { button, expectUsable, link, openConsole, shows, test } from "./chromium.js";

test("an erased mission and its requests say so, and offer no answer", async () => {
  const desk = await openDepot();
  const { context } = await serve(desk, "Quimbles");
  const page = await openConsole(desk.firewall);
  await link(page, "Proof").click();
  await link(page, /^ticket-8/).click();
  await shows(page, "Ship to 12 Quimbles Street");
  await desk.ana.erase({ mission: context.mission }, why);
  await page.reload();
  await shows(page, "By ana: “Request 2291.”");
  await shows(page, "Parcel ship (erased)");
  expect(await page.locator("main").innerText()).not.toMatch(/Quimbles|undefined|null|“\(erased\)”/);
  await expectUsable(page, "erased");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText("Download the verifier").click(),
  ]);
  const verifier = join(scratchFolder(), "verify.html");
  await download.saveAs(verifier);
  await link(page, "Parcel ship (erased)").click();
  await shows(page, "What it said has been erased.");
  expect(await button(page, "Widen…").count()).toBe(0);
  await expectUsable(page, "erased-request");

  await page.goto(pathToFileURL(verifier).href);
  await page.getByLabel("Public keys, as text").fill(JSON.stringify(await desk.firewall.publicKeys()));
  await page.getByLabel("Receipt or bundle, as text").fill((await all(exportBundle(desk.firewall))).join(""));
  await shows(page, "Genuine, but some of it was erased");
  await shows(page, '"ana" erased the mission "ticket-8"');
  await expectUsable(page, "verifier-erased");
});

test("a request lists an erased denial as related, until that is lifted", async () => {
  const { firewall, send, ana } = await openDepot();
  const denial = await deny(ana, await send(parcelOf("Quimbles", { cents: 9000 })));
  await ana.erase({ target: "customer/cust-Quimbles" }, why);
  await send(parcelOf("Quimbles"));
  const page = await openConsole(firewall);
  await shows(page, "The reason that ana gave has been erased.");
  await expectUsable(page, "erased-denial");
  await ana.lift(denial.id);
  await page.getByText("Related denials").waitFor({ state: "detached" });
});
