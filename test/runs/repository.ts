import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gitRepository } from "sprag/runs";
import { vi } from "vitest";
import { scratchFolder } from "../support/stores.js";
import { filesIn, gate, openDesk, write } from "./desk.js";

export const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
export const withLine = (text, number, word) => text.replace(new RegExp(`^${number}$`, "m"), word);

const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

/** A git project with one commit. `sh` runs a line of shell in it, as its user. */
export function makeProject(files = {}, init = "") {
  const top = write(scratchFolder(), {
    ".gitignore": "node_modules\n.env\n*.log\ncoverage/\n.venv\n",
    "a.txt": LINES,
    ...files,
  });
  const sh = (line) =>
    execFileSync("sh", ["-ec", line], { cwd: top, env, encoding: "utf8", stdio: "pipe" }).trim();
  sh(`git init -q -b main ${init}; git config user.name Ana; git config user.email ana@example.com`);
  sh("git add -A; git commit -qm Start");
  return {
    top,
    sh,
    read: (path) => readFileSync(join(top, path), "utf8"),
    /** All that is the user's: files, index, HEAD, settings, hooks, and every ref but those of runs. */
    state: () => [
      Object.entries(filesIn(top)).filter(
        ([path]) => !/^\.sprag\/|^\.git\/(objects|(logs\/)?refs\/heads\/sprag)\//.test(path),
      ),
    ],
  };
}

/** A root in a project, where `sprag run` puts it. `run` is a run of one line of shell. */
export async function openRepository({
  files = {},
  project = makeProject(files),
  resources = {},
  ...options
} = {}) {
  vi.stubEnv("TMPDIR", scratchFolder());
  const root = join(project.top, ".sprag");
  const desk = await openDesk({
    root,
    resources: { workspace: gitRepository({ from: project.top }), ...resources },
    ...options,
  });
  async function run(line, given?) {
    let output = "";
    const ended = await desk.runs.execute(async ({ exec }) => {
      output = await exec(["sh", "-ec", line], { env });
    }, given);
    return { ...ended, output: output.trim() };
  }
  const repair = (id, line) => desk.runs.repair(id, ({ exec }) => exec(["sh", "-ec", line], { env }));
  return { ...desk, ...project, root, run, repair };
}

/** Runs that all begin before any ends. They end in the order given. */
export function overlapping(runs, works) {
  const everyone = gate();
  let arrived = 0;
  const ended = [];
  for (const [place, work] of works.entries())
    ended.push(
      runs.execute(async (candidate) => {
        await (typeof work === "string" ? candidate.exec(work, { env }) : work(candidate));
        if (++arrived === works.length) everyone.open();
        await everyone.opened;
        await ended[place - 1];
      }),
    );
  return Promise.all(ended);
}
