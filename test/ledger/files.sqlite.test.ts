import { execFileSync } from "node:child_process";
import {
  chmodSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { generateSigningKey } from "sprag";
import { openLedger } from "sprag/ledger";
import { jsonDocument, openRuns } from "sprag/runs";
import { expect, onTestFinished, test, vi } from "vitest";
import { shell } from "../cli/command.js";
import { openShop } from "../support/shop.js";
import { open, scratchFolder } from "../support/stores.js";

const order = (orderId) => ({ orderId, cents: 900 });
const modeOf = (path) => statSync(path).mode & 0o777;

function stagedIn(project) {
  const git = (...args) => execFileSync("git", args, { cwd: project, encoding: "utf8", stdio: "pipe" });
  git("init");
  git("add", "-A");
  return git("ls-files");
}

test("a commit and a checkpoint ask macOS for a full sync", async () => {
  const ledger = await openLedger(join(scratchFolder(), "sprag.db"));
  onTestFinished(() => ledger.close());
  for (const name of ["fullfsync", "checkpoint_fullfsync"])
    expect(ledger.dialect.query(`pragma ${name}`)).toEqual([{ [name]: 1 }]);
});

test.each([
  ["deleted", (store) => rmSync(store)],
  [
    "replaced",
    (store) => {
      copyFileSync(store, `${store}.copy`);
      renameSync(`${store}.copy`, store);
    },
  ],
  ["left without its log", (store) => rmSync(`${store}-wal`)],
  ["left without its index of the log", (store) => rmSync(`${store}-shm`)],
])("a worker whose file was %s runs nothing more", async (_, damage) => {
  const { refundOrder, shop, ledger } = await openShop();
  await refundOrder(order("A1"));
  damage(ledger.store);
  await expect(refundOrder(order("A2"))).rejects.toMatchObject({
    code: "store_unavailable",
    message: expect.stringContaining("deleted or replaced"),
  });
  expect(shop.calls).toBe(1);
});

test("a log that is replaced in a folder that had long been unchanged is noticed", async () => {
  const { refundOrder, shop, ledger } = await openShop();
  const now = Date.now;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + 5000);
  onTestFinished(() => clock.mockRestore());
  await refundOrder(order("A1"));
  // Some systems date a folder's changes only to the last tick of their clock.
  await setTimeout(20);
  copyFileSync(`${ledger.store}-wal`, `${ledger.store}.copy`);
  renameSync(`${ledger.store}.copy`, `${ledger.store}-wal`);
  await expect(refundOrder(order("A2"))).rejects.toThrow("-wal was deleted or replaced");
  expect(shop.calls).toBe(1);
});

test("a ledger in .sprag gets its folder, is for its user alone, and stays out of git", async () => {
  const [project, umask] = [scratchFolder(), process.umask(0o022)];
  onTestFinished(() => void process.umask(umask));
  const folder = join(project, ".sprag");
  await open({ store: join(folder, "sprag.db"), policy: {} });
  expect(modeOf(folder)).toBe(0o700);
  for (const end of ["", "-wal", "-shm", ".key"]) expect(modeOf(join(folder, `sprag.db${end}`))).toBe(0o600);
  expect(stagedIn(project)).toBe("");
});

test("a ledger that is made through a link is private too, and a file that exists keeps its mode", async () => {
  const folder = scratchFolder();
  const [link, real, shared] = ["link.db", "real.db", "shared.db"].map((name) => join(folder, name));
  symlinkSync(real, link);
  writeFileSync(shared, "");
  chmodSync(shared, 0o660);
  await Promise.all([open({ store: link }), open({ store: shared })]);
  expect([real, shared, `${shared}-wal`].map(modeOf)).toEqual([0o600, 0o660, 0o660]);
  expect(readdirSync(folder)).not.toContain(".gitignore");
});

test("no folder is made for a mistyped path, or for a ledger that must exist", async () => {
  const folder = scratchFolder();
  for (const [path, create] of [
    [".sprg/sprag.db", true],
    ["no/.sprag/sprag.db", true],
    [".sprag/sprag.db", false],
  ])
    await expect(openLedger(join(folder, path), { create })).rejects.toMatchObject({
      code: "store_unavailable",
    });
  expect(readdirSync(folder)).toEqual([]);
});

test("a run root stays out of git, beside a ledger or not, and a folder of the user's own is not hidden", async () => {
  const project = scratchFolder();
  mkdirSync(join(project, "mine"));
  writeFileSync(join(project, "mine/notes.txt"), "");
  const firewall = await open({ store: join(project, ".sprag/sprag.db"), policy: {} });
  for (const root of [".sprag", "runs", "mine"]) {
    const resources = { plan: jsonDocument({ initial: {} }) };
    await openRuns(firewall, { root: join(project, root), resources, contract: { checks: [] } });
  }
  expect(modeOf(join(project, "runs"))).toBe(0o700);
  expect(stagedIn(project)).toContain("mine/notes.txt");
  expect(stagedIn(project)).not.toMatch(/^(\.sprag|runs)/m);
});

test("the command looks in .sprag when there is no sprag.db", async () => {
  const project = scratchFolder();
  const ledgerId = async () =>
    JSON.parse((await shell(`cd ${project} && sprag doctor --json`)).stdout).ledgerId;
  const inFolder = await open({ store: join(project, ".sprag/sprag.db"), policy: {} });
  expect(await ledgerId()).toBe(inFolder.ledgerId);
  const beside = await open({ store: join(project, "sprag.db"), policy: {} });
  expect(await ledgerId()).toBe(beside.ledgerId);
});

test("a key file that was replaced adds no trusted key", async () => {
  const store = join(scratchFolder(), "sprag.db");
  const options = { store, policy: {} };
  const keys = await (await open(options)).publicKeys();
  writeFileSync(`${store}.key`, JSON.stringify(generateSigningKey()));
  await expect(open(options)).rejects.toMatchObject({
    code: "invalid_key",
    message: expect.stringContaining("keys rotate"),
  });
  expect(await (await open({ store })).publicKeys()).toEqual(keys);
});
