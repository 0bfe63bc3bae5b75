import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { directory, openRuns } from "sprag/runs";
import { expect, onTestFinished, test } from "vitest";
import { distrustFrom, recogniser, stamp } from "../../packages/runs/src/resources/directory/stamps.js";
import { open, scratchFolder } from "../support/stores.js";
import { bytesIn, codesOf, filesIn, openDesk, write } from "./desk.js";

const onLinux = test.runIf(process.platform === "linux");
const alone = (options?) => ({ resources: { workspace: directory(options) } });

/** Everything that a version keeps of a folder. */
function shapeOf(path) {
  const stats = fs.lstatSync(path);
  if (stats.isSymbolicLink()) return `-> ${fs.readlinkSync(path)}`;
  const content = stats.isFile()
    ? fs.readFileSync(path, "latin1")
    : Object.fromEntries(fs.readdirSync(path).map((name) => [name, shapeOf(join(path, name))]));
  return [stats.mode & 0o7777, content];
}

test("after any runs, kept or not, a fork holds exactly the last promoted tree", async () => {
  const aPath = fc
    .array(fc.constantFrom("a", "b", "é c"), { minLength: 1, maxLength: 3 })
    .map((names) => names.join("/"));
  const acts = {
    write: (path, _, n) => fs.writeFileSync(path, String(n)),
    large: (path, _, n) => fs.writeFileSync(path, String(n).repeat(256 * 1024)),
    mkdir: (path) => fs.mkdirSync(path, { recursive: true }),
    remove: (path) => fs.rmSync(path, { recursive: true }),
    chmod: (path, _, n) => fs.chmodSync(path, 0o700 + n),
    rename: (path, other) => fs.renameSync(path, other),
    symlink: (path) => fs.symlinkSync("z", path),
    hardLink: (path, other) => fs.linkSync(path, other),
  };
  const anAct = fc.tuple(fc.constantFrom(...Object.keys(acts)), aPath, aPath, fc.nat(7));
  const plans = fc.sample(fc.tuple(fc.array(anAct, { minLength: 4, maxLength: 20 }), fc.boolean()), {
    seed: 7,
    numRuns: 24,
  });
  const { runs } = await openDesk({ ...alone(), keep: { versions: 1 } });
  let accepted = shapeOf((await runs.canonical()).paths.workspace);
  const seen = new Set();
  for (const [steps, keeps] of plans) {
    let [found, left] = [];
    const run = await runs.execute(({ paths: { workspace } }) => {
      found = shapeOf(workspace);
      for (const [act, path, other, n] of steps) {
        try {
          acts[act](join(workspace, path), join(workspace, other), n);
        } catch (error) {
          if (!error.syscall && !error.code) throw error;
        }
      }
      left = shapeOf(workspace);
      if (!keeps) throw new Error("Not this one.");
    });
    expect(found).toEqual(accepted);
    expect(codesOf(run)).toEqual(keeps ? [] : ["threw"]);
    if (keeps) accepted = left;
    seen.add(run.candidate);
  }
  expect(shapeOf((await runs.canonical()).paths.workspace)).toEqual(accepted);
  expect(seen.size).toBeGreaterThan(12);
});

test("a write that keeps a file's size and puts its times back is seen", async () => {
  const { runs, change } = await openDesk({ contract: { protectedPaths: ["AGENTS.md"] } });
  await change({});
  const run = await runs.execute(({ paths }) => {
    const path = join(paths.workspace, "AGENTS.md");
    const { atime, mtime } = fs.statSync(path);
    fs.writeFileSync(path, "Be CAREFUL.");
    fs.utimesSync(path, atime, mtime);
  });
  expect(codesOf(run)).toEqual(["protected_path"]);
});

test("a stamp from the tick in which it was taken vouches for nothing", () => {
  const stats = { ino: 1, nlink: 1, ctimeMs: 1000, size: 1 };
  const listing = { hash: "", tree: [["a", "file", 0o644, 1, "x"]], stamps: new Float64Array(2) };
  stamp(listing.stamps, 0, stats);
  distrustFrom(new Map([["", listing]]), 1001);
  expect(recogniser(listing)("a", stats)).toBeDefined();
  distrustFrom(new Map([["", listing]]), 1000);
  expect(recogniser(listing)("a", stats)).toBeUndefined();
});

test.each([
  ["an absolute symlink", (at) => fs.symlinkSync("/nowhere", at("link")), "leaves the candidate"],
  ["a symlink that climbs out", (at) => fs.symlinkSync("../db", at("link")), "leaves the candidate"],
  [
    "a symlink that leaves through another",
    (at) => {
      fs.mkdirSync(at("sub"));
      fs.symlinkSync("..", at("sub/up"));
      fs.symlinkSync("sub/up/../db", at("link"));
    },
    "leaves the candidate",
  ],
  ["a named pipe", (at) => execFileSync("mkfifo", [at("pipe")]), "a named pipe"],
  ["a setuid file", (at) => fs.chmodSync(write(at(""), { s: "" }) && at("s"), 0o4755), "setuid"],
  ["too many bytes", (at) => write(at(""), { big: "x".repeat(1001) }), "maxBytes"],
  ["too many files", (at) => write(at(""), { "1/2/3/4/5/6": "" }), "maxFiles"],
  ["no folder at all", (at) => fs.rmSync(at(""), { recursive: true }), "removed or replaced"],
  ...(process.platform === "linux"
    ? [
        [
          "a name that is not UTF-8",
          (at) => fs.writeFileSync(Buffer.from(`${at("x")}\xff`, "latin1"), ""),
          "not UTF-8",
        ],
      ]
    : []),
])("a candidate with %s is quarantined unchecked, and the next run is clean", async (_, spoil, reason) => {
  let checks = 0;
  const contract = { checks: [{ name: "counts", run: () => ++checks > 0 }] };
  const { runs } = await openDesk({ ...alone({ maxBytes: 1000, maxFiles: 5 }), contract });
  const run = await runs.execute(({ paths }) => spoil((name) => join(paths.workspace, name)));
  expect([run.evidence, checks]).toMatchObject([
    [{ code: "unsealable", message: expect.stringContaining(reason) }],
    0,
  ]);
  expect(await runs.execute(() => {})).toMatchObject({ disposition: "promoted", changes: { files: 0 } });
});

test.runIf(process.getuid?.() === 0 && process.platform === "linux")(
  "a device file is quarantined",
  async ({ skip }) => {
    const { runs } = await openDesk(alone());
    const run = await runs.execute(({ paths }) =>
      execFileSync("mknod", [join(paths.workspace, "null"), "c", "1", "3"], { stdio: "pipe" }),
    );
    // A container may be root without the right to make devices.
    if (run.evidence[0].code === "threw") skip();
    expect(run.evidence).toMatchObject([{ path: "null", message: expect.stringContaining("a device file") }]);
  },
);

onLinux("an unchanged file is not written again for the next run, in any process", async () => {
  const { runs, reopen } = await openDesk();
  const stamps = [];
  for (const opened of [runs, (await reopen()).runs])
    await opened.execute(({ paths }) => stamps.push(fs.statSync(join(paths.workspace, "AGENTS.md")).ctimeMs));
  expect(stamps[1]).toBe(stamps[0]);
});

test.each([
  ["its working folder", "cd sub", "echo late > file; echo late > new"],
  ["an open file", "exec 3>>sub/file; cd /", "echo late >&3"],
  ["a hard link", 'ln sub/file "$OUTSIDE/link"; cd /', 'echo late >> "$OUTSIDE/link"'],
])(
  "a process that outlives its run, with %s, reaches no check, version or later run",
  async (_, hold, tamper) => {
    let child: unknown;
    const tamperNow = async () => {
      child.stdin.write("\n");
      await once(child.stdout, "data");
    };
    const isUntouched = async ({ paths }) => {
      await tamperNow();
      return JSON.stringify(filesIn(paths.workspace)) === '{"sub/file":"good"}';
    };
    const { runs, accepted } = await openDesk({
      files: { "sub/file": "good" },
      contract: { checks: [{ name: "same", run: isUntouched }] },
    });
    const first = await runs.execute(async ({ paths }) => {
      const env = { PATH: process.env.PATH, OUTSIDE: scratchFolder() };
      child = spawn("sh", ["-c", `${hold}; echo; while read _; do (${tamper}) 2>/dev/null; echo; done`], {
        cwd: paths.workspace,
        env,
      });
      onTestFinished(() => void child.kill());
      await once(child.stdout, "data");
    });
    const second = await runs.execute(tamperNow);
    expect([first, second]).toMatchObject([{ evidence: [] }, { evidence: [], changes: { files: 0 } }]);
    expect(await accepted()).toEqual({ "sub/file": "good" });
  },
);

test("a write to the canonical paths changes no version, and is undone at the next look", async () => {
  const { runs, accepted } = await openDesk();
  const { paths } = await runs.canonical();
  write(paths.workspace, { "AGENTS.md": "Be CAREFUL.", extra: "" });
  fs.writeFileSync(paths.memory, "[]");
  expect(await accepted()).toEqual({ "AGENTS.md": "Be careful." });
  expect(fs.readFileSync(paths.memory, "utf8")).toBe("{}\n");
});

test("disk use grows with what changed, and shrinks when versions die", async () => {
  const files = {
    large: randomBytes(2e6),
    ...Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`d/${n}`, randomBytes(2e4)])),
  };
  const { runs, change, root } = await openDesk({
    files,
    keep: { versions: 1 },
    contract: { secrets: false },
  });
  const step = async (changed) => {
    await change(changed);
    await runs.canonical();
    return bytesIn(root);
  };
  await step({});
  const before = await step({});
  for (const n of "1234") await step({ note: n });
  expect((await step({})) - before).toBeLessThan(100_000);
  await step({ more: randomBytes(1e6), small: randomBytes(2e5) });
  await runs.rollback(0);
  await step({});
  await step({});
  await runs.collect();
  expect(bytesIn(root) - before).toBeLessThan(100_000);
});

test("an import passes over the root and what is ignored, and a link that leaves stands while it is unchanged", async () => {
  const from = write(scratchFolder(), { "src/a": "a", "cache/big": "x" });
  const root = join(from, ".state");
  const { accepted, change } = await openDesk({ ...alone({ from, ignore: ["cache"] }), root });
  await change({ "cache/new": "x" });
  expect(await accepted()).toEqual({ "src/a": "a" });
  fs.symlinkSync("/nowhere", join(from, "out"));
  const linked = await openDesk(alone({ from, ignore: [".state"] }));
  const link = (target, name) =>
    linked.runs.execute(({ paths }) => {
      fs.rmSync(join(paths.workspace, name), { force: true });
      fs.symlinkSync(target, join(paths.workspace, name));
    });
  expect(codesOf(await link("src/a", "inner"))).toEqual([]);
  expect(codesOf(await link("/elsewhere", "out"))).toEqual(["unsealable"]);
  expect(codesOf(await link("out/deeper", "through"))).toEqual(["unsealable"]);
});

test("git in a run or a check does not find the repository that the root lies in", async () => {
  const project = scratchFolder();
  execFileSync("git", ["init", "--quiet", project]);
  const contract = { checks: [{ name: "apart", command: "! git rev-parse" }] };
  const { runs } = await openDesk({ ...alone(), root: join(project, ".sprag"), contract });
  const run = await runs.execute(({ paths, env }) =>
    execFileSync("sh", ["-c", "! git rev-parse && git init --quiet && git rev-parse && rm -r .git"], {
      cwd: paths.workspace,
      env: { PATH: process.env.PATH, ...env },
      stdio: "pipe",
    }),
  );
  expect(run.evidence).toEqual([]);
});

test("an import leaves out the ledger and its key, and an update never writes them", async () => {
  const from = write(scratchFolder(), { a: "a" });
  const firewall = await open({ store: join(from, "sprag.db") });
  const runs = await openRuns(firewall, { root: join(from, "state"), ...alone({ from }) });
  expect(filesIn((await runs.canonical()).paths.workspace)).toEqual({ a: "a" });
  await runs.execute(({ paths }) => write(paths.workspace, { "state/views/9/x": "" }));
  await expect(runs.export(from, { update: true })).rejects.toThrow(/state is Sprag's own/);
});

test("an update writes runs' changes into the project, and never over its own edits", async () => {
  const { runs, change, from } = await openDesk({
    files: { keep: "0", edit: "0", "old/file": "0", swap: "0" },
  });
  await runs.execute(({ paths: { workspace } }) => {
    for (const name of ["old", "swap"]) fs.rmSync(join(workspace, name), { recursive: true });
    write(workspace, { edit: "1", "swap/in": "1" });
  });
  write(from, { keep: "mine", "old/mine": "mine" });
  await runs.export(from, { update: true });
  await change({ edit: "2" });
  await runs.export(from, { update: true });
  const merged = { keep: "mine", "old/mine": "mine", edit: "2", "swap/in": "1" };
  expect(filesIn(from)).toEqual(merged);

  await change({ edit: "3", keep: "3" });
  await expect(runs.export(from, { update: true })).rejects.toThrow(/has its own changes.*: keep\./);
  await expect(runs.export(from)).rejects.toThrow(/is in the way/);
  expect(filesIn(from)).toEqual(merged);
});

test("damage to a large stored file is noticed", async () => {
  const { runs, root } = await openDesk({ files: { large: "x".repeat(300_000) } });
  const files = join(root, "resources/workspace/files");
  const stored = join(files, fs.readdirSync(files)[0]);
  fs.chmodSync(stored, 0o600);
  fs.writeFileSync(stored, "y".repeat(300_000));
  await expect(runs.execute(() => {})).rejects.toThrow(/damaged/);
});
