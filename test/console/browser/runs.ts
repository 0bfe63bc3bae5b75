import { spawn } from "node:child_process";
import { once } from "node:events";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { exportBundle } from "sprag";
import { serveConsole } from "sprag/console";
import { openArchive } from "sprag/runs";
import { expect, onTestFinished } from "vitest";
import { openRepository } from "../../runs/repository.js";
import { openShop } from "../../support/shop.js";
import { all, open, scratchFolder } from "../../support/stores.js";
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
  await expectUsable(page, "quarantined-run");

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

test("on a repository, an import, a merged run and a conflict each say what they are", async () => {
  const { firewall, runs, sh, run, repair } = await openRepository();
  const overtaken = (name, line) =>
    runs.execute(async ({ paths }) => {
      writeFileSync(join(paths.workspace, name), "Mine.\n");
      await run(line);
    });
  sh("echo own > own.txt");
  const merged = await overtaken("b.txt", "echo c > c.txt");
  await repair((await overtaken("a.txt", "echo theirs > a.txt")).id, "true");
  const page = await openConsole(firewall, { roots: [runs] });
  const article = page.getByRole("article");
  await link(page, "Runs").click();
  await shows(article, /a\.txt still has conflict markers\.$/);
  await link(page, /^Run 4/).click();
  await shows(article, /a\.txt: It was changed both by this run and by somebody else meanwhile\.$/);
  await expectUsable(page, "conflict", "list");
  await link(page, /^Run 2/).click();
  await shows(article, merged.branch);
  expect(await page.getByRole("list", { name: "Lineage" }).innerText()).toMatch(
    /^Version 1\sRun 2, merged with version 2\sPromoted\sVersion 3$/,
  );
  await expectUsable(page, "merged-run");
  await link(page, /^Run 1, an import/).click();
  await shows(article, "the contract does not judge it");
  expect(await article.innerText()).not.toContain("passed");
  await expectUsable(page, "import");
  await link(article, "default").click();
  await shows(page, /Import the project's own changes to 1 file \(workspace.own\.txt\)/);
  expect(await page.locator("main").innerText()).not.toMatch(/run_|root_/);
}, 120_000);

test("a run is under way while its process lives, and abandoned once that is killed", async () => {
  const [store, root] = ["sprag.db", "state"].map((name) => join(scratchFolder(), name));
  const program = `
    import { openFirewall } from "sprag";
    import { directory, openRuns } from "sprag/runs";
    const [store, root] = process.argv.slice(1);
    const runs = await openRuns(await openFirewall({ store }), { root, resources: { workspace: directory() } });
    await runs.execute(() => new Promise(() => setInterval(console.log, 100, "working")));`;
  const worker = spawn(
    process.execPath,
    ["--import", "tsx", "--input-type=module", "-e", program, store, root],
    {
      stdio: ["ignore", "pipe", "inherit"],
    },
  );
  onTestFinished(() => worker.kill());
  await once(worker.stdout, "data");
  const firewall = await open({ store });
  const page = await openConsole(firewall, { roots: [await openArchive(firewall, root)] });
  await link(page, "Runs").click();
  await shows(page.getByRole("article"), "Under way");
  worker.kill("SIGKILL");
  await once(worker, "exit");
  await page.reload();
  await shows(page.getByRole("article"), "Abandoned");
  await link(page, /^Run 1\s*Abandoned/).waitFor();
}, 120_000);
