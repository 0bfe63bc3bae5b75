import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { verifyLineage } from "sprag/receipts";
import { expect, test } from "vitest";
import { bundled } from "../support/bundle.js";
import { freshStore, scratchFolder } from "../support/stores.js";
import { openCrashing } from "./crashing.js";
import { objectServer, sql } from "./desk.js";

const program = bundled("test/runs/crash-worker.ts");

/** Kills a run at one step, reopens its root, and says what it found. It gives nothing once the steps have run out. */
async function crashAt(killAt) {
  const object = await objectServer("old");
  const place = { ...(await freshStore()), folder: scratchFolder(), url: object.url };
  const child = spawn(process.execPath, [program("crash-worker"), JSON.stringify({ ...place, killAt })], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [step, [code, signal]] = await Promise.all([text(child.stdout), once(child, "close")]);
  if (code === 0) return undefined;
  expect(signal).toBe("SIGKILL");

  // Past the dead worker's lease.
  const { runs, firewall, sent, close } = await openCrashing({ ...place, now: () => Date.now() + 60_000 });
  try {
    await runs.resume();
    const { version, paths } = await runs.canonical();
    const isNew = [
      readdirSync(paths.workspace).length > 0,
      sql(paths.db, "select name from sqlite_master").length > 0,
      readFileSync(paths.memory, "utf8") === '"new"',
      readFileSync(paths.flags, "utf8") === "new",
      object.body === "new",
    ];
    const label = `killed at step ${killAt}, ${step}`;
    expect([...isNew, object.writes], label).toEqual([...isNew.map(() => version === 1), version]);
    const [run] = (await runs.list()).runs;
    expect(run.disposition, label).toBe(version === 1 ? "promoted" : "abandoned");
    // A call may be missing only where the ledger says that nobody can know.
    const unknown = run.deliveries.filter(({ status }) => status === "unknown").map(({ tool }) => tool);
    const owed = version === 1 ? ["blind", "seen"] : [];
    expect(sent(), label).toEqual(owed.filter((tool) => !unknown.includes(tool) || sent().includes(tool)));
    expect(readdirSync(join(place.folder, "state/work")), label).toEqual([]);
    expect((await verifyLineage(firewall.receipts(), { keys: await firewall.publicKeys() })).runs).toBe(
      version,
    );
    expect((await runs.execute(() => {})).version, label).toBe(version + 1);
    return { step, version };
  } finally {
    await close();
  }
}

test("kill -9 at every step leaves all resources old or all new, and no call made twice", async () => {
  const found = [];
  while (!found.includes(undefined))
    found.push(...(await Promise.all([0, 1].map((n) => crashAt(found.length + n)))));
  const crashes = found.filter(Boolean);
  expect(crashes.map(({ version }) => version).join("")).toMatch(/^0{8,}1{16,}$/);
  expect(crashes.map(({ step }) => step)).toEqual(
    expect.arrayContaining(["sealed workspace", "checked", "pushed", "sent"]),
  );
}, 180_000);
