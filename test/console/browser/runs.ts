import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { exportBundle } from "sprag";
import { serveConsole } from "sprag/console";
import { expect, onTestFinished } from "vitest";
import { openShop } from "../../support/shop.js";
import { all } from "../../support/stores.js";
import { repairedRun } from "../repaired-run.js";
import { expectUsable, link, openConsole, region, shows, test } from "./chromium.js";

test("a repaired run shows its lineage, diff and evidence, and the verifier follows that lineage", async () => {
  const { firewall, refundOrder } = await openShop();
  const call = { tool: refundOrder, args: { orderId: "A1", cents: 100 } };
  const { runs } = await repairedRun(firewall, "default", call);
  const page = await openConsole(firewall, { roots: [runs] });
  await link(page, "Runs").click();
  const lineage = page.getByRole("list", { name: "Lineage" });
  await shows(lineage, "Quarantined");
  expect(await lineage.innerText()).toMatch(
    /^Version 1\sRun 2\sQuarantined\sRun 3, a repair\sPromoted\sVersion 2/,
  );
  await shows(region(page, "Diff"), "-They take a week.");
  await shows(region(page, "Diff"), "+They take <b>a day</b>.U+202E");
  await shows(page, "refund_order");
  await expectUsable(page, "run");
  await link(lineage, "Run 2").click();
  await shows(page.locator(".notice.bad"), "AGENTS.md");
  expect(await page.getByRole("article").innerText()).not.toContain("Remove it.");
  await link(lineage, "Run 3, its repair").waitFor();

  await runs.execute(({ paths }) => {
    writeFileSync(join(paths.workspace, "build.sh"), "make #\0");
    symlinkSync("notes.md", join(paths.workspace, "readme"));
  });
  await page.route("**/diff?*", (route) => route.abort(), { times: 1 });
  await link(page, /^Run 4/).click();
  await shows(region(page, "Diff"), "Its content is not shown");
  await shows(region(page, "Diff"), "added: link");

  const rootless = await serveConsole(firewall, { owner: "ana" });
  onTestFinished(rootless.close);
  await page.goto(rootless.url);
  await link(page, "Runs").click();
  await shows(region(page, "Diff"), "workspace/build.sh");
  await shows(region(page, "Diff"), "Only paths are shown");

  await page.goto(new URL("verify.html", page.url()).href);
  await page.getByLabel("Public keys, as text").fill(JSON.stringify(await firewall.publicKeys()));
  await page.getByLabel("Receipt or bundle, as text").fill((await all(exportBundle(firewall))).join(""));
  await shows(page.getByRole("status"), /4 runs/);
});
