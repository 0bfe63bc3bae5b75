// What Sprag predicts of a command, against what Bash does. Each command runs under bubblewrap, where only its own
// scratch tree can be written. SEED and COMMANDS choose another run.
import { spawnSync } from "node:child_process";
import { lstatSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { actsOfCommand } from "@sprag/shell";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/stores.js";
import { FILES, harmlessCommand, LINKS } from "./harmless-commands.js";
import { openProject, writeFiles } from "./project.js";

const seed = Number(process.env.SEED ?? 1);
const count = Number(process.env.COMMANDS ?? 600);

const SYSTEM = ["/usr", "/bin", "/lib", "/lib64"].flatMap((folder) => ["--ro-bind-try", folder, folder]);

function runInSandbox(root, { cwd, env }, command) {
  const sandbox = ["--unshare-all", "--die-with-parent", ...SYSTEM, "--dev", "/dev", "--bind", root, root];
  // A command that reads what it writes would otherwise go on for ever.
  const script = `echo started; ulimit -f 64; exec bash --norc -c "$0" >/dev/null 2>&1`;
  const { stdout, stderr, error } = spawnSync(
    "bwrap",
    [
      ...sandbox,
      "--remount-ro",
      "/",
      "--chdir",
      cwd,
      "timeout",
      "5",
      "bash",
      "--norc",
      "-c",
      script,
      command,
    ],
    { env: { PATH: "/usr/bin:/bin", ...env }, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] },
  );
  if (stdout !== "started\n") throw new Error(`bubblewrap did not start: ${error ?? stderr}`);
}

/** Each entry's kind, mode and content, by path. */
function snapshot(folder, found = new Map()) {
  for (const name of readdirSync(folder)) {
    const path = join(folder, name);
    const entry = lstatSync(path);
    if (entry.isDirectory()) snapshot(path, found);
    const content = entry.isFile() ? readFileSync(path, "hex") : entry.isSymbolicLink() && readlinkSync(path);
    found.set(path, `${entry.mode} ${content}`);
  }
  return found;
}

test(`every file that Bash changes was predicted, or the command was marked (seed ${seed})`, async () => {
  const { loaded } = await openProject();
  const root = join(scratchFolder(), "tree");
  const place = { cwd: join(root, "work"), env: { HOME: join(root, "other") } };
  const missed = [];
  let exact = 0;
  for (const command of fc.sample(harmlessCommand, { seed, numRuns: count })) {
    rmSync(root, { recursive: true, force: true });
    writeFiles(root, FILES);
    for (const [name, to] of Object.entries(LINKS)) symlinkSync(to, join(root, name));

    const acts = actsOfCommand(command, place).filter(
      ({ type, onceChanged }) => !onceChanged && type !== "file.read" && type !== "file.list",
    );
    const effects = acts.map(({ type, params }) => loaded.effect(type)(params));
    if (effects.some(({ opaque }) => opaque)) continue;
    const predicted = effects.flatMap(({ targets }, index) =>
      targets.flatMap((target) => ["", ...(acts[index].entries ?? [])].map((entry) => join(target, entry))),
    );

    const before = snapshot(root);
    runInSandbox(root, place, command);
    const after = snapshot(root);
    const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
      (path) => before.get(path) !== after.get(path),
    );
    const others = changed.filter((path) => !predicted.includes(path));
    if (others.length > 0) missed.push(`${command} ⇒ ${others.join(" ").replaceAll(`${root}/`, "")}`);
    if (changed.length > 0) exact++;
  }
  expect(missed.sort((left, right) => left.length - right.length)).toEqual([]);
  // Marking every command would pass too, so many must have been worked out and have changed something.
  expect(exact).toBeGreaterThan(count / 3);
}, 600_000);
