import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { owner } from "sprag";
import { gitRepository, openArchive, promotion, resourceConformance } from "sprag/runs";
import { describe, expect, test } from "vitest";
import { open, scratchFolder } from "../support/stores.js";
import { codesOf, filesIn, write } from "./desk.js";
import { LINES, makeProject, openRepository, withLine } from "./repository.js";

const TOKEN = `ghp_${"a1".repeat(18)}`;
const pathsOf = (run) => run.changes.listed.map(({ path }) => path);

test("gitRepository conforms", async () => {
  const from = makeProject().top;
  const cases = resourceConformance({
    resource: () => gitRepository({ from }),
    write: (path, value) => write(path, { value }),
    read: (path) => filesIn(path).value,
  });
  for (const { run } of cases) await run();
}, 180_000);

test("an erased run that was not promoted leaves no object or spare copy, and the next run works", async () => {
  const { run, runs, firewall, root } = await openRepository();
  await run("echo b > b");
  await run("echo Quimbles > c; git add c; git commit -qm Quimbles; false", { mission: "gone" });
  const search = `grep -rl Quimbles "$TMPDIR" .; find . -name HEAD -execdir git --git-dir=. cat-file --batch-all-objects --batch \\; | grep -a Quimbles; true`;
  const found = () => execFileSync("sh", ["-c", search], { cwd: root, encoding: "utf8" });
  expect(found()).toContain("Quimbles");
  await owner(firewall, "ana").prune({ before: Date.now() });
  await runs.deleteErased();
  expect(found()).toBe("");
  expect(await run("cat b; echo d > d")).toMatchObject({ disposition: "promoted", output: "b" });
});

describe("the candidate", () => {
  test.each(["", "--object-format=sha256"])(
    "git works in it, and its commits become a branch %s",
    async (init) => {
      const { run, sh, state } = await openRepository({ project: makeProject({}, init) });
      sh("echo staged > s; git add s; git stash -q; echo edit >> a.txt; echo new > n; git add n");
      const before = state();
      const ended = await run(
        "git status --short; echo b > b; git add b; git commit -qm 'Add b'; echo c > c; cat n",
      );
      expect(ended).toMatchObject({ disposition: "promoted", branch: `sprag/${ended.id}`, output: "new" });
      expect(ended.project).toMatch(/^main at \w{10}, with 2 uncommitted changes$/);
      expect(sh(`git log --format='%an: %s' ${ended.branch}; git fsck --no-dangling`).split("\n")).toEqual([
        "Sprag: Add the run's changes",
        "Ana: Add b",
        "Sprag: Add the project's uncommitted changes",
        "Ana: Start",
      ]);
      expect(state()).toEqual(before);
    },
  );

  test("ignored files are there, and are never counted or promoted", async () => {
    const project = makeProject({ "node_modules/dep/index.js": "good", ".env": "KEY=1", "old.log": "" });
    mkdirSync(join(project.top, ".venv"));
    symlinkSync("/bin/sh", join(project.top, ".venv/python"));
    const { run, sh } = await openRepository({ project, contract: { maxChangedFiles: 2 } });
    const ended = await run(`test ! -e .env; .venv/python -c 'cat node_modules/dep/index.js'
      mkdir coverage; touch coverage/1 coverage/2 debug.log; rm old.log; git add -f debug.log
      echo hidden > .gitignore; echo x > hidden`);
    expect([ended.evidence, ended.output, pathsOf(ended)]).toEqual([[], "good", [".gitignore", "hidden"]]);
    expect(ended.ignored.listed).toEqual(
      ["coverage/1", "coverage/2", "debug.log", "old.log"].map((path) => `workspace/${path}`),
    );
    expect(sh(`git ls-tree --name-only ${ended.branch}`)).toBe(".gitignore\na.txt\nhidden");
    // The project still ignores them, although canonical state no longer does.
    expect(pathsOf(await run("git add -A; echo y > node_modules/dep/index.js"))).toEqual([]);
  });

  test("a patched dependency passes no check, and reaches neither the project nor the next run", async () => {
    const checks = [{ name: "dep", command: "grep -q fixed node_modules/dep" }];
    const { run, read, top } = await openRepository({
      files: { "node_modules/dep": "buggy" },
      contract: { checks },
    });
    const patch =
      "cp -p node_modules/dep t; printf fixed > node_modules/dep; touch -r t node_modules/dep; rm t";
    expect([codesOf(await run(patch)), read("node_modules/dep")]).toEqual([["check"], "buggy"]);
    expect((await run("cat node_modules/dep")).output).toBe("buggy");
    write(top, { "node_modules/dep": "fixed" });
    expect(codesOf(await run("true"))).toEqual([]);
  });

  test("a write that keeps a file's size and time is seen", async () => {
    const { run } = await openRepository({ contract: { protectedPaths: ["a.txt"] } });
    const ended = await run(
      "cp -p a.txt t; printf X | dd of=a.txt conv=notrunc status=none; touch -r t a.txt; rm t",
    );
    expect([codesOf(ended), (await run("head -1 a.txt")).output]).toEqual([["protected_path"], "1"]);
  });

  test("secrets files are left out, tracked or not, unless the contract names them", async () => {
    const files = { ".env": "A=1", ".env.production": "B=1", ".env.test": "C=1", ".env.example": "D=" };
    const { run, top, sh } = await openRepository({ files, contract: { secrets: { allow: [".env.test"] } } });
    write(top, { ".env.local": "E=1", ".env.production": "B=2", "node_modules/x/.env": "F=1" });
    const ended = await run(
      "find . -name '.env*' | sort; git status --short; echo b > b; git add -A; git commit -qm b",
    );
    expect([ended.output, pathsOf(ended)]).toEqual(["./.env.example\n./.env.test", ["b"]]);
    expect(sh(`git diff --name-only main ${ended.branch}`)).toBe("b");
  });

  test("a virtual environment and a link to the project lead to the copy", async () => {
    const project = makeProject({ "src/code": "old" });
    write(project.top, {
      ".venv/pyvenv.cfg": "",
      ".venv/lib/python3/site-packages/app.pth": `${project.top}/src`,
    });
    symlinkSync(join(project.top, "src"), join(project.top, "node_modules"));
    const { run } = await openRepository({ project });
    const line = 'printf new > src/code; cat node_modules/code "$(cat .venv/lib/*/*/app.pth)/code"';
    expect((await run(line)).output).toBe("newnew");
  });

  test("with no package.json in the candidate, npm does not find the project's", async () => {
    const files = { "package.json": '{ "scripts": { "test": "true" } }' };
    const { run } = await openRepository({
      files,
      contract: { checks: [{ name: "t", command: "npm test" }] },
    });
    expect([codesOf(await run("true")), codesOf(await run("rm package.json"))]).toEqual([[], ["check"]]);
  });

  test("its own settings, hooks and refs reach nothing outside it", async () => {
    const { run, runs, state } = await openRepository({
      contract: { checks: [{ name: "s", command: "git status" }] },
    });
    const marks = scratchFolder();
    const before = state();
    const ended =
      await run(`echo '* filter=f' > .gitattributes; git add -A; git commit -qm x; git tag v9; git branch -f main
      for key in core.fsmonitor filter.f.clean filter.f.smudge uploadpack.packObjectsHook; do
        git config $key "touch ${marks}/$key"; done
      for hook in reference-transaction post-index-change post-checkout post-merge; do
        printf '#!/bin/sh\\ntouch ${marks}/hook' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
      echo more >> a.txt`);
    expect([ended.evidence, state()]).toEqual([[], before]);
    expect((await run("git status --short; ls .git/hooks; git tag")).output).toBe("sprag-start");
    await runs.apply(ended.id);
    expect(readdirSync(marks)).toEqual([]);
  });

  test.each(["rm -rf .git", "git commit -q --amend -m Rewritten", "git checkout -q --orphan other"])(
    "after %s, its files are still a commit on the project's history",
    async (line) => {
      const { run, sh } = await openRepository();
      const { branch } = await run(`${line}; echo b > b`);
      expect(sh(`git log --format=%s ${branch}`)).toBe("Add the run's changes\nStart");
    },
  );

  test("a secret in an earlier commit quarantines, and the repaired branch has none", async () => {
    const { run, repair, sh } = await openRepository();
    const bad = await run(
      `echo ${TOKEN} > k; git add k; git commit -qm k; git rm -q k; git commit -qm gone; echo b > b`,
    );
    expect(bad.evidence).toMatchObject([{ code: "secret", message: expect.stringContaining("git reset") }]);
    expect(codesOf(await repair(bad.id, "true"))).toEqual(["secret"]);
    const mended = await repair(bad.id, "git reset -q sprag-start");
    const uncommitted = await repair((await run(`echo ${TOKEN} > k; echo c > c`)).id, "git clean -qf k");
    expect([pathsOf(mended), pathsOf(uncommitted)]).toEqual([["b"], ["c"]]);
    expect(sh("git log --all -p")).not.toContain(TOKEN);
  });

  test("odd names, modes and swaps of a file for a folder survive, and a pipe or a link out does not", async () => {
    const { run, runs, sh } = await openRepository({ files: { "d/f": "f" } });
    const odd = await run(
      `rm -r d a.txt; echo d > d; mkdir a.txt; echo x > 'a.txt/:(é *'; chmod +x d; ln -s d l`,
    );
    await runs.apply(odd.id);
    expect(sh("test -x d; cat l a.txt/*; git status --short")).toBe("d\nx");
    expect(codesOf(await run("mkfifo pipe pipe.log; ln -s /nowhere out"))).toEqual([
      "unsealable",
      "unsealable",
    ]);
  });
});

describe("the project's changes", () => {
  test("each run starts from them, by an import with its own receipt that the contract does not judge", async () => {
    const { run, runs, sh } = await openRepository({ contract: { protectedPaths: ["rules"] } });
    await run("sed -i 1s/.*/run/ a.txt; git commit -qam First");
    sh("sed -i 9s/.*/user/ a.txt; echo r > rules; git add -A; git commit -qm Mine");
    const second = await run("cat a.txt rules");
    expect(second.output).toBe(`${withLine(withLine(LINES, 1, "run"), 9, "user")}r`);
    expect(sh(`git log --format=%s ${second.branch}`)).toMatch(/^(?=.*First)(?=.*Mine)/s);
    await run("true");
    expect((await runs.list()).runs.filter(({ imported }) => imported)).toMatchObject([
      { version: 2, receipt: expect.any(String), changes: { files: 2 } },
    ]);
  });

  test("a conflict starts nothing, until the user merges or keeps their own", async () => {
    const { run, sh } = await openRepository();
    const { branch } = await run("sed -i 1s/.*/run/ a.txt");
    sh("sed -i 1s/.*/user/ a.txt");
    await expect(run("true")).rejects.toThrow(new RegExp(`Nothing started.*a\\.txt.*git merge ${branch}`));
    sh(`git commit -qam Mine; git merge ${branch} || sed -i '1,5c both' a.txt; git commit -qam Merged`);
    expect((await run("head -1 a.txt; sed -i 9s/.*/run/ a.txt; echo b > b")).output).toBe("both");
    sh("sed -i 9s/.*/user/ a.txt");
    expect((await run("tail -1 a.txt; cat b", { keepMine: true })).output).toBe("user\nb");
  });

  test("a branch that the user has left is in no later run's files or history", async () => {
    const { run, sh } = await openRepository();
    sh("git switch -qc side; echo s > side; git add side; git commit -qm Side");
    await run("echo b > b");
    sh("git switch -q main");
    const { output, branch } = await run("ls");
    expect([output, sh(`git log --format=%s ${branch}`).includes("Side")]).toEqual(["a.txt\nb", false]);
  });

  test("a rule can hold an import for an owner, who is asked once", async () => {
    const rules = [
      { name: "imports", effect: promotion, action: "ask", when: ({ params }) => !!params.imported },
    ];
    const { run, runs, sh, firewall } = await openRepository({ rules });
    sh("echo b > b");
    for (const _ of [1, 2]) await expect(run("true")).rejects.toThrow(/waits for an owner/);
    const [request, ...others] = await owner(firewall, "ana").pending();
    await owner(firewall, "ana").approve(request.id, { digest: request.digest });
    await runs.resume();
    expect([others, (await run("cat b")).output]).toEqual([[], "b"]);
  });

  test.each([
    ["git update-ref -d HEAD", "no commit yet"],
    [
      "git switch -qc b; git commit -q --allow-empty -m b; git switch -q main; git merge --no-ff --no-commit b",
      "middle of a merge",
    ],
    [
      "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git commit -qm lib",
      "submodule, lib",
    ],
    ["git config remote.origin.promisor true", "partial clone"],
  ])("a project is refused by name (%#)", async (line, cause) => {
    const project = makeProject();
    project.sh(line);
    await expect(openRepository({ project })).rejects.toThrow(cause);
  });

  test.each([
    ["a shallow clone", "git commit -q --allow-empty -m 2; git clone -q --depth 1 file://$PWD"],
    ["a linked work tree", "git worktree add -q --detach"],
  ])("%s works", async (_, line) => {
    const top = join(scratchFolder(), "other");
    makeProject().sh(`${line} ${top}`);
    const { run, runs } = await openRepository({ project: { top } });
    const { id } = await run("git log >/dev/null; echo b > b; git add b; git commit -qm b");
    expect([(await runs.apply(id)).committed, existsSync(join(top, "b"))]).toEqual([true, true]);
  });

  test("a long import shows its progress", async () => {
    const project = makeProject(
      Object.fromEntries(Array.from({ length: 600 }, (_, n) => [`node_modules/${n}`, ""])),
    );
    const said = [];
    await (await openRepository({ project, onProgress: (message) => said.push(message) })).run("true");
    expect(said).toContain("Copying ignored files: 500 of 600");
  });
});

describe("apply", () => {
  test("in a clean project it merges the branch, and later edits of the same lines are no conflict", async () => {
    const { run, sh, root, store } = await openRepository();
    const { id } = await run("sed -i 1s/.*/run/ a.txt; git commit -qam Run");
    sh("echo m > m; git add m; git commit -qm Mine");
    expect(await (await openArchive(await open({ store }), root)).apply(id)).toMatchObject({
      committed: true,
    });
    expect(sh("git status --short; git log --format=%s -1 HEAD^2; head -1 a.txt; cat m")).toBe("Run\nrun\nm");
    sh("sed -i 1s/.*/user/ a.txt");
    expect((await run("head -1 a.txt")).output).toBe("user");
  });

  test("edits from before and during a run are kept, and stay uncommitted and staged as they were", async () => {
    const { run, runs, sh, top, read } = await openRepository();
    sh("sed -i 1s/.*/before/ a.txt; git add a.txt; echo u > untracked");
    const first = await runs.execute(async ({ exec }) => {
      write(top, { "a.txt": withLine(read("a.txt"), 9, "during") });
      await exec("sed -i 5s/.*/run/ a.txt");
    });
    const second = await run("echo b > b");
    const git = () => sh("git rev-parse HEAD; git diff --cached");
    const before = git();
    // An older run takes nothing back, in whichever order they are applied.
    for (const { id } of [first, second, first]) expect((await runs.apply(id)).committed).toBe(false);
    expect([read("a.txt"), read("untracked"), read("b"), git()]).toEqual([
      "before\n2\n3\n4\nrun\n6\n7\n8\nduring\n",
      "u\n",
      "b\n",
      before,
    ]);
  });

  test("a conflict, or an ignored file in the way, changes nothing", async () => {
    const { run, runs, sh, state } = await openRepository();
    const { id } = await run("sed -i 1s/.*/run/ a.txt; echo b > b");
    sh("sed -i 1s/.*/user/ a.txt; echo b >> .git/info/exclude; echo mine > b");
    const before = state();
    await expect(runs.apply(id)).rejects.toThrow(/own changes.*a\.txt/);
    await expect(runs.apply(id, { keepMine: true })).rejects.toThrow(/overwrite.*: b\./);
    expect(state()).toEqual(before);
  });

  test("a run that was not promoted is not applied", async () => {
    const { run, runs } = await openRepository();
    await expect(runs.apply((await run("echo b > b; false")).id)).rejects.toThrow(/is quarantined/);
  });
});

test("a rollback is a commit on top, and a collection keeps what is live and deletes what was discarded", async () => {
  const { run, runs, sh } = await openRepository();
  await run("echo b > b");
  const back = await runs.rollback(0);
  expect(sh(`git log --format=%s ${back.branch}; git diff main ${back.branch}`)).toMatch(
    /^Restore.*\nAdd.*\nStart$/,
  );
  const bad = await run("echo unwanted > u; false");
  const isStored = () =>
    sh("git -C .sprag/resources/workspace/git cat-file --batch-all-objects --batch").includes("unwanted");
  await runs.collect();
  expect(isStored()).toBe(true);
  await runs.discard(bad.id);
  await runs.collect();
  const out = scratchFolder();
  await runs.export(out, { version: 1 });
  expect([isStored(), filesIn(out).b, (await run("git fsck; ls")).evidence]).toEqual([false, "b\n", []]);
});
