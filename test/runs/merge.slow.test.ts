import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { verifyReceipt } from "sprag";
import { verifyLineage } from "sprag/receipts";
import { directory } from "sprag/runs";
import { describe, expect, test } from "vitest";
import { BIN, shell } from "../cli/command.js";
import { all, scratchFolder } from "../support/stores.js";
import { codesOf, filesIn, openDesk, sql, write } from "./desk.js";
import { LINES, makeProject, openRepository, overlapping, withLine } from "./repository.js";

const edit = (line, word) => `sed -i ${line}s/.*/${word}/ a.txt`;
const endsOf = (ended) => ended.map(({ disposition }) => disposition);

/** The rules of the first release's `verifyLineage`, which those who hold it still apply. */
function expectOldLineage(claims) {
  let last: object | undefined;
  for (const { params } of claims
    .map(({ effect }) => effect)
    .filter(({ type }) => type === "sprag.run.promote")) {
    if (last) expect(params.before).toEqual(last.after);
    if (params.disposition === "promoted") expect(params.base).toEqual(params.before);
    if (params.parent !== null) expect(last).toMatchObject({ disposition: "quarantined", base: params.base });
    last = params;
  }
}

describe.each([
  ["a repository", (options) => openRepository(options)],
  ["a directory", (options) => openDesk({ files: { "a.txt": LINES }, ...options })],
])("in %s", (_, openRoot) => {
  test("two lines of one file merge, the same line conflicts, and a repair mends that", async () => {
    const { runs, accepted, firewall, sent, notify } = await openRoot({});
    const notifying = async ({ exec, defer }) => {
      await exec(edit(9, "nine"));
      defer(notify, { to: "ops", text: "nine" });
    };
    const ended = await overlapping(runs, [edit(1, "one"), notifying, `${edit(1, "uno")}; echo c > c`]);
    expect([endsOf(ended), sent]).toEqual([["promoted", "promoted", "conflict"], ["nine"]]);
    expect(ended[2].evidence).toMatchObject([{ path: "a.txt", message: expect.stringContaining("markers") }]);

    expect((await runs.repair(ended[2].id, () => {})).evidence[0].message).toContain(
      "still has conflict markers",
    );
    const repair = await runs.repair(ended[2].id, ({ exec }) => exec("sed -i '/^[<=>]/d' a.txt"));
    expect(repair).toMatchObject({ disposition: "promoted", parent: ended[2].id });
    expect(await accepted()).toMatchObject({
      "a.txt": withLine(withLine(LINES, 1, "one\nuno"), 9, "nine"),
      c: "c\n",
    });

    const keys = await firewall.publicKeys();
    const receipts = await all(firewall.receipts());
    const accept = ["verified", "failed", "unverified"];
    const claims = await Promise.all(receipts.map((receipt) => verifyReceipt(receipt, { keys, accept })));
    expect(claims[1].effect.params).toMatchObject({ began: { version: 0 }, base: { version: 1 } });
    expect(claims.at(-1).effect.params).toMatchObject({ parent: null, repairs: expect.any(String) });
    expect((await verifyLineage(receipts, { keys })).runs).toBe(5);
    expectOldLineage(claims);
  });

  test("two changes that pass alone and fail together are not both promoted", async () => {
    const contract = { checks: [{ name: "not-both", command: "! { test -e x && test -e y; }" }] };
    const { runs, accepted } = await openRoot({ contract });
    const [first, second] = await overlapping(runs, ["touch x", "touch y"]);
    expect([codesOf(first), codesOf(second), "y" in (await accepted())]).toEqual([[], ["check"], false]);
    expect(codesOf(await runs.repair(second.id, ({ exec }) => exec("rm x")))).toEqual([]);
  });

  test("a quarantined run is repaired on what has been promoted since", async () => {
    const { runs, change, accepted } = await openRoot({ contract: { protectedPaths: ["no"] } });
    const bad = await change({ no: "", b: "b" });
    await change({ c: "c" });
    await runs.repair(bad.id, ({ exec }) => exec("rm no"));
    expect(await accepted()).toMatchObject({ b: "b", c: "c" });
  });
});

test("a provider that cannot merge conflicts only if both sides changed it, even to the same value", async () => {
  const { runs } = await openDesk();
  const count = ({ paths }) => writeFileSync(paths.memory, '{"count":1}');
  const ended = await overlapping(runs, [count, ({ paths }) => sql(paths.db, "create table t (v)"), count]);
  expect(endsOf(ended)).toEqual(["promoted", "promoted", "conflict"]);
  expect(readFileSync((await runs.canonical()).paths.memory, "utf8")).toContain("count");
});

test("a repair starts the resources that it resets from canonical state", async () => {
  const { runs } = await openDesk();
  const { id } = await runs.execute(({ exec }) => exec('touch b; echo [1] > "$SPRAG_PATH_MEMORY"; false'));
  await expect(runs.repair(id, () => {}, { reset: ["mind"] })).rejects.toThrow(/workspace, db, memory/);
  const { changes } = await runs.repair(id, () => {}, { reset: ["memory"] });
  expect(changes.listed).toMatchObject([{ resource: "workspace", path: "b" }]);
});

test("a plain folder that is followed is imported before each run, and goes on after a merge by hand", async () => {
  const from = write(scratchFolder(), { "a.txt": LINES, ".env": "A=1" });
  const { runs, accepted } = await openDesk({ resources: { workspace: directory({ from, follow: true }) } });
  const run = (line) => runs.execute(({ exec }) => exec(line));
  await run(edit(1, "run"));
  write(from, { "a.txt": withLine(LINES, 9, "user") });
  await runs.apply((await run("true")).id);
  expect([await accepted(), filesIn(from)["a.txt"]]).toEqual([
    { "a.txt": "run\n2\n3\n4\n5\n6\n7\n8\nuser\n" },
    "run\n2\n3\n4\n5\n6\n7\n8\nuser\n",
  ]);

  await run(edit(5, "theirs"));
  write(from, { "a.txt": withLine(filesIn(from)["a.txt"], 5, "mine") });
  await expect(run("true")).rejects.toThrow(/Nothing started.*a\.txt/);
  await expect(runs.export(from, { update: true })).rejects.toThrow(/own changes/);
  write(from, { "a.txt": withLine(filesIn(from)["a.txt"], "mine", "both") });
  await runs.export(from, { update: true });
  await run("grep -q both a.txt && echo b > b");
  expect(await accepted()).toMatchObject({ "a.txt": expect.stringContaining("both"), b: "b\n" });
});

describe("from the command line", () => {
  function inProject(files?) {
    const project = makeProject(files);
    const env = { TMPDIR: scratchFolder() };
    const sprag = (line) => shell(`cd ${project.top} && ${line}`, env);
    const json = async (line) => JSON.parse((await sprag(line)).stdout);
    const start = (...args) =>
      spawn(process.execPath, [BIN, ...args], {
        cwd: project.top,
        env: { PATH: process.env.PATH, ...env },
        stdio: "ignore",
      });
    return { ...project, sprag, json, start };
  }

  test("eight agents at once, on a new root and with no flag, are all promoted", async () => {
    const { sprag, json, sh } = inProject();
    const arrived = scratchFolder();
    const agent = (n) =>
      `echo ${n} > f${n}; git add .; git commit -qm "Agent ${n}"; touch ${arrived}/${n}; until [ $(ls ${arrived} | wc -l) = 8 ]; do sleep 0.2; done`;
    const ended = await Promise.all(
      [..."12345678"].map((n) => json(`sprag run --json -- sh -c '${agent(n)}'`)),
    );
    expect(ended.map(({ version }) => version).sort()).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
    expect((await sprag(`sprag runs apply ${ended.find(({ version }) => version === 8).id}`)).code).toBe(0);
    expect(sh("cat f?; git log --format=%s | grep -c Agent; git status --short")).toBe(
      "1\n2\n3\n4\n5\n6\n7\n8\n8",
    );
  }, 240_000);

  test("it says what it started from, finds its root from a subfolder, and remembers the contract", async () => {
    const { sprag } = inProject({ "src/x": "", "contract.yaml": "protectedPaths: [a.txt]" });
    expect(await sprag("sprag run --contract contract.yaml -- test ! -e contract.yaml")).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("Starting from version 0, which has main at"),
    });
    expect(await sprag("cd src && sprag run -- rm a.txt")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("is protected"),
    });
  });

  test("kill -9 during a merge leaves the project and canonical state as they were", async () => {
    const marks = scratchFolder();
    const check = `if [ -e x ] && [ -e y ] && mkdir ${marks}/killed; then kill -9 $PPID; fi`;
    const { json, start, state } = inProject({
      "c.yaml": JSON.stringify({ checks: [{ name: "c", command: check }] }),
    });
    const before = state();
    const wait = `touch y ${marks}/began; until [ -e ${marks}/go ]; do sleep 0.1; done`;
    const loser = once(start("run", "--contract", "c.yaml", "--", "sh", "-c", wait), "exit");
    while (!existsSync(join(marks, "began"))) await setTimeout(20);
    await json("sprag run --json -- touch x");
    write(marks, { go: "" });
    expect([(await loser)[1], state()]).toEqual(["SIGKILL", before]);
    expect(await json("sprag run --json -- test -e x -a ! -e y")).toMatchObject({ version: 2 });
  }, 120_000);

  test.each([
    ["clean", "true"],
    ["dirty", "echo mine >> a.txt"],
  ])(
    "kill -9 while apply is writing leaves a %s project whole",
    async (_, prepare) => {
      const { json, start, sh, top, sprag, read } = inProject({ ".gitattributes": "f5 filter=slow\n" });
      const marks = scratchFolder();
      // The user's own filter holds git between the fourth file and the fifth.
      sh(
        `${prepare}; git config filter.slow.smudge 'touch ${marks}/held; until [ -e ${marks}/go ]; do sleep 0.1; done; echo done >&2; cat'`,
      );
      const mine = read("a.txt");
      const { id } = await json(
        "sprag run --json -- sh -c 'for n in 1 2 3 4 5 6 7 8 9; do echo $n > f$n; done'",
      );
      const child = start("runs", "apply", id);
      while (!existsSync(join(marks, "held"))) await setTimeout(20);
      child.kill("SIGKILL");
      await once(child, "exit");
      expect(existsSync(join(top, "f9"))).toBe(false);
      write(marks, { go: "" });
      const isWhole = () =>
        sh("cat f?; git status --short -uno; ls .git/*.lock 2>/dev/null || true").replace(/\s/g, "");
      await expect
        .poll(isWhole, { timeout: 30_000 })
        .toBe(prepare === "true" ? "123456789" : "123456789Ma.txt");
      expect([read("a.txt"), (await sprag(`sprag runs apply ${id} && sprag run -- cat f9`)).code]).toEqual([
        mine,
        0,
      ]);
    },
    120_000,
  );
});
