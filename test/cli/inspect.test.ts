import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { authorize, commit, evaluate, obligation, owner } from "sprag";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { createProgram } from "../../packages/cli/src/program.js";
import { openShop } from "../support/shop.js";
import { all, scratchFolder } from "../support/stores.js";
import { failure, json, shell, sprag, spragProcess, spragWith } from "./command.js";

test("history streams one array across pages, and ends quietly when its reader leaves", async () => {
  const { firewall, ledger } = await openShop();
  for (let count = 0; count < 450; count++)
    await firewall.note("x".repeat(2000), { mission: `m${count % 2}` });
  const at = ["--store", ledger.store];
  expect(await json("history", ...at)).toEqual(await all(firewall.history()));
  const tail = await json("history", "--mission", "m1", "--after", "446", ...at);
  expect(tail.map(({ seq }) => seq)).toEqual([448, 450]);
  expect((await sprag("history", "--after", "-1", ...at)).code).toBe(2);

  const piped = await shell("sprag history --json | head -c 1", { SPRAG_STORE: ledger.store });
  expect(piped).toEqual({ code: 0, stdout: "[", stderr: "" });
});

test.skipIf(!existsSync("/dev/full"))("output that cannot be written is a failure", async () => {
  const { ledger } = await openShop();
  const env = { SPRAG_STORE: ledger.store };
  expect(await shell("sprag history > /dev/full", env)).toEqual(failure(4, "ENOSPC"));
  expect(await shell("sprag keys export > /dev/full", env)).toEqual(failure(4, "ENOSPC"));
});

test("portfolio shows use against capacity, and what is over", async () => {
  const { firewall, ledger } = await openShop({ policy: { default: "allow" } });
  const at = ["--store", ledger.store];
  expect((await sprag("portfolio", ...at)).stdout).toContain("No capacity is declared");
  await owner(firewall, "ana").setCapacity({ cell: { capacity: 50, reserve: 5 } });
  const order = {
    id: "jigs",
    criticality: "important",
    service: { n: 6 },
    floor: { n: 5 },
    demand: { cell: 40 },
  };
  await commit(firewall, await authorize(firewall, await evaluate(firewall, obligation(order))));
  await owner(firewall, "ana").setCapacity({ cell: { capacity: 42, reserve: 5 } });

  const { stdout } = await sprag("portfolio", ...at);
  expect(stdout).toMatch(/^cell +42 +5 +0 +40 +-3$/m);
  expect(stdout).toMatch(/^jigs +important +n 6 +cell 0\/40$/m);
  expect(stdout).toMatch(/^Over: .*cell.*3/m);
  expect(await json("portfolio", ...at)).toEqual(await firewall.portfolio());
});

test("stats counts blocks and recoveries", async () => {
  const rule = { name: "huge", effect: "*", action: "deny", when: ({ params }) => params.cents > 100 };
  const { ledger, refundOrder } = await openShop({ policy: { default: "allow", rules: [rule] } });
  for (const [mission, cents] of [
    ["a", 101],
    ["a", 102],
    ["b", 103],
    ["a", 1],
  ]) {
    await refundOrder({ orderId: "A1", cents }, { mission });
  }
  expect((await sprag("stats", "--store", ledger.store)).stdout).toMatch(/^rule +huge +3 +2 +0 +0$/m);
  expect(await json("stats", "--store", ledger.store)).toMatchObject([{ name: "huge", blocks: 3 }]);
});

test("a mistyped store is not created, and another kind of file is not touched", async () => {
  const file = join(scratchFolder(), "typo.db");
  expect(await spragProcess("pending", "--store", file)).toEqual(failure(3, "typo.db"));
  expect(existsSync(file)).toBe(false);
  writeFileSync(file, "my notes");
  expect(await sprag("pending", "--store", file)).toEqual(failure(3, "not_a_ledger"));
  expect(readFileSync(file, "utf8")).toBe("my notes");
});

test("help and the version exit 0, and a bad command line exits 2", async () => {
  expect(await spragProcess("--version")).toEqual({ code: 0, stdout: `${manifest.version}\n`, stderr: "" });
  expect(await sprag("deny", "--help")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Examples:"),
  });
  const misuse = (words) => ({ code: 2, stdout: "", stderr: expect.stringContaining(words) });
  expect(await spragProcess()).toEqual(misuse("Usage:"));
  expect(await sprag("pendng")).toEqual(misuse("Did you mean pending?"));
  expect(await sprag("approve", "req_1")).toEqual(misuse("--digest"));
});

test("the store is sprag.db in the working folder, unless SPRAG_STORE names another", async () => {
  const { firewall, ledger } = await openShop();
  await firewall.note("Seen.");
  const seen = { code: 0, stdout: expect.stringContaining("Seen."), stderr: "" };
  expect(await spragWith({ cwd: dirname(ledger.store) })("history")).toEqual(seen);
  expect(await spragWith({ env: { SPRAG_STORE: ledger.store } })("history")).toEqual(seen);
  expect(await sprag("history")).toEqual(failure(3, "sprag.db"));
});

test("the manual lists every command", () => {
  const manual = readFileSync(new URL("../../docs/cli.md", import.meta.url), "utf8");
  const missing = createProgram().commands.filter((command) => !manual.includes(`| \`${command.name()}`));
  expect(missing.map((command) => command.name())).toEqual([]);
});
