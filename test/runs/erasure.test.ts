import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { defineEffect, exportBundle, governed, owner } from "sprag";
import { verifyEvidence } from "sprag/receipts";
import { directory, openRuns } from "sprag/runs";
import { expect, test } from "vitest";
import { z } from "zod";
import { sprag } from "../cli/command.js";
import { bytesOf, faultsIn, rowsWith, why } from "../firewall/erasure-desk.js";
import { approve } from "../support/shop.js";
import { freshStore, open, scratchFolder } from "../support/stores.js";
import { openDesk, sql, write } from "./desk.js";

/** The files of a root that have some text in their names or their bytes. */
function filesWith(root, text) {
  const line = 'grep -rlF "$1" . ; find . -name "*$1*"';
  return execFileSync("sh", ["-c", line, "sh", text], { cwd: root, encoding: "utf8" })
    .split("\n")
    .filter(Boolean);
}

const context = { mission: "ticket", facts: { email: "Quimbles@example.com" } };

async function serve() {
  const desk = await openDesk({ contract: { protectedPaths: ["AGENTS.md"] } });
  const { runs, notify, change } = desk;
  const promoted = await runs.execute((candidate) => {
    write(candidate.paths.workspace, { "Quimbles.md": "12 Quimbles Street" });
    candidate.defer(notify, { to: "Quimbles", text: "Dear Quimbles" });
  }, context);
  await desk.accepted();
  await runs.execute(({ paths }) => execFileSync("rm", ["Quimbles.md"], { cwd: paths.workspace }));
  const quarantined = await runs.execute(({ paths }) => {
    write(paths.workspace, { "AGENTS.md": "Ask Quimbles.", "large.txt": "Quimbles ".repeat(200_000) });
    sql(paths.db, "create table people (name); insert into people values ('Quimbles')");
    writeFileSync(paths.memory, '{"name":"Quimbles"}');
    throw new Error("Quimbles has moved.");
  }, context);
  expect(filesWith(desk.root, "Quimbles")).not.toEqual([]);
  return { ...desk, promoted, quarantined, change, ana: owner(desk.firewall, "ana") };
}

test("a mission's runs lose their records, calls and files, and the root goes on", async () => {
  const { ana, runs, promoted, quarantined, store, root, reopen, firewall } = await serve();
  expect(await ana.erase({ mission: "ticket" }, why)).toMatchObject({
    taken: { runs: 2, deferredCalls: 1 },
    left: [],
  });
  // The run that deleted the file belongs to another mission, and names it.
  expect(bytesOf(store)).not.toMatch(/Quimbles(?!\.md)/);
  const shown = await runs.get(promoted.id);
  expect(shown).toMatchObject({
    erased: true,
    kept: false,
    version: 1,
    deliveries: [{ erased: true, args: null }],
  });
  expect(shown.receipt).toBeUndefined();
  await expect(runs.diff(quarantined.id)).rejects.toThrow("has been erased");
  await expect(runs.repair(quarantined.id, () => {})).rejects.toThrow("has been erased");
  await expect(runs.rollback(1)).rejects.toMatchObject({ code: "not_found" });

  await ana.erase({ mission: "default" }, why);
  const next = await reopen();
  expect(filesWith(root, "Quimbles")).toEqual([]);
  expect(await next.change({ "notes.md": "New." })).toMatchObject({ disposition: "promoted", version: 3 });
  expect(await next.accepted()).toEqual({ "AGENTS.md": "Be careful.", "notes.md": "New." });
  expect(await faultsIn(store)).toEqual([]);
  expect(await verifyEvidence(exportBundle(firewall), { keys: await firewall.publicKeys() })).toMatchObject({
    count: 1,
    erased: 4,
  });
});

test("the command deletes the files at once when it is given their root", async () => {
  const { store, root, signingKey, runs } = await serve();
  const key = `${scratchFolder()}/key.json`;
  writeFileSync(key, JSON.stringify(signingKey), { mode: 0o600 });
  const prune = (...flags) =>
    sprag(
      "prune",
      "--before",
      new Date().toISOString(),
      "--store",
      store,
      "--signing-key",
      key,
      "--yes",
      ...flags,
    );
  expect((await prune("--root", scratchFolder())).code).toBe(3);
  expect((await runs.list()).runs.some(({ erased }) => erased)).toBe(false);
  expect((await prune()).stdout).toContain("--root");
  expect(filesWith(root, "Quimbles")).not.toEqual([]);
  expect((await prune("--root", root)).stdout).toContain("Deleted the files of 3 erased runs");
  expect(filesWith(root, "Quimbles")).toEqual([]);
  await runs.export(`${scratchFolder()}/out`);
});

test("a deferred call goes by its target once it has been made, and is left with its run until then", async () => {
  const mail = defineEffect({
    type: "mail",
    params: z.object({ to: z.string() }),
    target: ({ to }) => `inbox/${to}`,
  });
  const ledger = await freshStore();
  const firewall = await open({ ...ledger, effects: [mail] });
  const send = governed(firewall, { tool: "mail", effect: mail }, () => {});
  const runs = await openRuns(firewall, {
    root: `${scratchFolder()}/state`,
    resources: { work: directory() },
    tools: [send],
  });
  const { id } = await runs.execute((candidate) => {
    for (const to of ["Quimbles", "Zarathustra"]) candidate.defer(send, { to });
  });
  const ana = owner(firewall, "ana");
  const kindsLeft = async (filter) =>
    (await ana.erase(filter, { ...why, dryRun: true })).left.map(({ kind }) => kind);
  expect(await kindsLeft({ target: "inbox/Quimbles" })).toEqual(["deferredCall", "request"]);
  expect(await kindsLeft({ mission: "default" })).toContain("run");
  const { fingerprint } = (await ana.pending({ target: "inbox/Quimbles" }))[0].effect;
  expect(await rowsWith(ledger.store, fingerprint)).not.toEqual([]);
  for (const request of await ana.pending()) await approve(ana, { request });
  await runs.resume();
  await runs.execute((candidate) => write(candidate.paths.work, { "later.md": "Later." }));
  const erase = (terms = {}) => ana.erase({ target: "inbox/Quimbles" }, { ...why, ...terms });
  const planned = await erase({ dryRun: true });
  // The second attempt is the run's promotion, which lists the call's plain fingerprint.
  expect(planned.taken).toMatchObject({ deferredCalls: 1, attempts: 2, runs: 0 });
  expect(await erase()).toEqual(planned);
  expect(await rowsWith(ledger.store, "Quimbles")).toEqual([]);
  expect((await runs.get(id)).deliveries).toMatchObject([{ erased: true }, { args: { to: "Zarathustra" } }]);
  expect(await rowsWith(ledger.store, fingerprint)).toEqual([]);
  expect((await runs.list()).runs.map(({ receipt }) => receipt !== undefined)).toEqual([true, false]);
  expect(await faultsIn(ledger.store)).toEqual([]);
  expect(await verifyEvidence(exportBundle(firewall), { keys: await firewall.publicKeys() })).toMatchObject({
    count: 2,
    erased: 2,
  });
});
