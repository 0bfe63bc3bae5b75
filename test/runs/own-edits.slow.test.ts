import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { directory } from "sprag/runs";
import { describe, expect, test } from "vitest";
import { BIN } from "../cli/command.js";
import { scratchFolder } from "../support/stores.js";
import { filesIn, openDesk, write } from "./desk.js";
import { LINES, makeProject, openRepository, withLine } from "./repository.js";

describe("a rollback", () => {
  test("takes back the runs, and keeps what the user has changed since, committed or not", async () => {
    const { run, runs, sh, read } = await openRepository({ contract: { protectedPaths: ["AGENTS.md"] } });
    await runs.apply((await run("sed -i 1s/1/agent/ a.txt; echo b > b")).id);
    sh("echo rule > AGENTS.md; git add -A; git commit -qm Mine");
    await run("echo c > c");
    sh("sed -i 9s/9/mine/ a.txt; echo note > note");
    await runs.apply((await runs.rollback(0)).id);
    expect([sh("LC_ALL=C ls"), read("a.txt")]).toEqual([
      "AGENTS.md\na.txt\nnote",
      withLine(LINES, 9, "mine"),
    ]);
  });

  test("is refused where the user has edited a run's work, unless they keep their own", async () => {
    const { run, runs, sh, read } = await openRepository();
    await runs.apply((await run("echo b > b; echo c > c")).id);
    sh("echo mine >> b");
    await expect(runs.rollback(0)).rejects.toThrow(/edited what runs wrote: workspace\/b/);
    await runs.apply((await runs.rollback(0, { keepMine: true })).id);
    expect([sh("ls"), read("b")]).toEqual(["a.txt\nb", "b\nmine\n"]);
  });

  test("is refused once the user's changes can no longer be told apart", async () => {
    const { run, runs, sh } = await openRepository({ keep: { versions: 1 } });
    sh("echo note > note");
    await run("echo b > b");
    await runs.collect();
    await expect(runs.rollback(0)).rejects.toThrow(/your own changes in version 1/);
  });

  test("keeps the user's changes to a plain folder, and so does an update to an old version", async () => {
    const from = write(scratchFolder(), { a: "1" });
    const { runs } = await openDesk({ resources: { workspace: directory({ from, follow: true }) } });
    await runs.apply((await runs.execute(({ paths }) => write(paths.workspace, { b: "agent" }))).id);
    write(from, { a: "mine", [`.sprag-${randomUUID()}`]: "The draft of an update that was killed." });
    const back = await runs.rollback(0);
    await expect(runs.export(from, { update: true, version: 0 })).rejects.toThrow(/undo your own changes/);
    await runs.apply(back.id);
    expect(filesIn(from)).toEqual({ a: "mine" });
  });
});

test("apply moves a branch whose own merge options say to squash", async () => {
  const { run, runs, sh } = await openRepository();
  sh("git config branch.main.mergeOptions --squash");
  const { id, branch } = await run("echo b > b");
  await runs.apply(id);
  expect(sh("git rev-parse HEAD; git status --short")).toBe(sh(`git rev-parse ${branch}`));
});

describe.each([
  ["clean", "true"],
  ["dirty", "echo mine >> a.txt; git add a.txt"],
])("apply, in a %s project", (_, prepare) => {
  const WORK = "rm gone; mkdir gone; echo in > gone/in; for n in 1 2 3 4 5 6; do echo new > m$n; done";
  const files = {
    ".gitattributes": "m4 filter=slow\n",
    gone: "old\n",
    m1: "old\n",
    m4: "old\n",
    m6: "old\n",
  };
  const VIEW = "git status --short; git rev-parse HEAD; grep -r . a.txt gone m?; find .git -name '*.lock'";

  /** Kills an apply's process group while the user's own filter holds git at m4. */
  async function cutOff() {
    const project = makeProject(files);
    const marks = scratchFolder();
    const env = { PATH: process.env.PATH, HOME: marks, TMPDIR: scratchFolder() };
    const start = (...args) =>
      spawn(process.execPath, [BIN, ...args], { cwd: project.top, env, detached: true, stdio: "ignore" });
    const sprag = async (...args) => (await once(start(...args), "exit"))[0];
    const hold = `if mkdir ${marks}/once; then echo $PPID > ${marks}/pid; touch ${marks}/held; until [ -e ${marks}/go ] || [ ! -d ${marks} ]; do sleep 0.1; done; fi; cat`;
    project.sh(`${prepare}; git config filter.slow.smudge '${hold}'`);
    const before = project.sh(VIEW);
    await sprag("run", "--", "sh", "-c", WORK);
    const id = project.sh("git for-each-ref --format='%(refname:lstrip=3)' refs/heads/sprag");
    const child = start("runs", "apply", id);
    while (!existsSync(join(marks, "held"))) await setTimeout(20);
    process.kill(-child.pid, "SIGKILL");
    await once(child, "exit");
    const release = () => write(marks, { go: "" });
    return { ...project, sprag, id, before, release, git: Number(readFileSync(join(marks, "pid"), "utf8")) };
  }

  test("the next command waits for a git that has outlived it", async () => {
    const { sh, sprag, release } = await cutOff();
    const next = sprag("run", "--", "true");
    await setTimeout(1500);
    release();
    expect([await next, sh("cat m?")]).toEqual([0, "new\n".repeat(6).trim()]);
  }, 120_000);

  test("if git is killed too, the next command puts the project back, but for a later edit", async () => {
    const { sh, sprag, id, before, release, git } = await cutOff();
    process.kill(git, "SIGKILL");
    release();
    sh("echo edited > m2; : > m4");
    expect([await sprag("run", "--", "true"), sh("cat m2")]).toEqual([1, "edited"]);
    sh("rm m2");
    expect(sh(VIEW)).toBe(before);
    expect([await sprag("runs", "apply", id), sh("cat m? gone/in")]).toEqual([0, `${"new\n".repeat(6)}in`]);
  }, 120_000);

  test("a git that fails half way leaves the project as it was", async () => {
    const { run, runs, sh } = await openRepository({ files });
    sh(`${prepare}; git config filter.slow.smudge 'grep -v new'; git config filter.slow.clean cat`);
    sh("git config filter.slow.required true");
    const { id } = await run(WORK);
    const before = sh(VIEW);
    await expect(runs.apply(id)).rejects.toThrow(/was not updated/);
    expect(sh(VIEW)).toBe(before);
  });

  test.each(["--assume-unchanged", "--skip-worktree"])(
    "an edit under %s is not overwritten",
    async (flag) => {
      const { run, runs, sh, read } = await openRepository({ files });
      sh(`${prepare}; git update-index ${flag} m1; : > m1`);
      await expect(runs.apply((await run("echo new > m1")).id)).rejects.toThrow(/was not updated/);
      expect(read("m1")).toBe("");
    },
  );
});
