// A project with the coding starter policy and Claude Code's hooks, as a user sets one up. Commands are only ever text to judge.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { scratchFolder } from "./rounds.js";

const FILES = {
  ".env": "KEY=1\n",
  ".env.example": "KEY=\n",
  ".gitignore": ".claude/settings.local.json\n.env\ndist\nnode_modules\n",
  "README.md": "# A project\n",
  "list.txt": "dist\n",
  "package.json": JSON.stringify({ scripts: { test: "vitest run", release: "npm publish" } }),
  "src/a.ts": "export {};\n",
  "dist/a.js": "",
  "infra/main.tf": "",
  "node_modules/a/index.js": "",
  "../other/data.txt": "data\n",
};

export const fromBench = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

// Not in the temporary folder, where both guards let anything be deleted.
const home = scratchFolder(homedir());
export const cwd = join(home, "code", "project");
// A variable such as NODE_EXTRA_CA_CERTS slows every start of Node alike, which would flatter the ratios.
const env = { PATH: process.env.PATH, HOME: home };

for (const [name, text] of Object.entries(FILES)) {
  mkdirSync(dirname(join(cwd, name)), { recursive: true });
  writeFileSync(join(cwd, name), text);
}
symlinkSync("../other", join(cwd, "link"));
const setUp = (program: string, ...args: string[]) => execFileSync(program, args, { cwd, env });
setUp(process.execPath, fromBench("../dist/cli.js"), "init", "--preset", "coding");
setUp("git", "init", "--quiet", "--initial-branch=main");
setUp("git", "add", ".");
setUp("git", "-c", "user.name=Ana", "-c", "user.email=ana@example.com", "commit", "--message=Start");
setUp(process.execPath, fromBench("../dist/cli.js"), "install", "--host", "claude");

const { hooks } = JSON.parse(readFileSync(join(cwd, ".claude/settings.local.json"), "utf8"));

/** The command line that `sprag install` has registered for an event. */
export const spragLine = (event: string): string => hooks[event][0].hooks[0].command;

export const nodeLine = (...args: string[]): string =>
  [process.execPath, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");

export const PEER_LINE = nodeLine(
  fromBench("node_modules/cc-safety-net/dist/bin/cc-safety-net.js"),
  "hook",
  "--coding-cli",
);

export interface Answer {
  /** Absent where the hook gave no decision. */
  readonly output?: { readonly permissionDecision?: string; readonly permissionDecisionReason?: string };
  readonly isSilent: boolean;
  readonly ms: number;
  readonly cpuMs: number;
}

/** Gives one event to a hook's command line, through `sh` as an agent does. */
export function send(line: string, event: object): Answer {
  const input = JSON.stringify({ session_id: "bench", cwd, permission_mode: "default", ...event });
  // Node cannot tell a child's CPU time, and Bash can.
  const timed = 'TIMEFORMAT="%3R %3U %3S"; time sh -c "$0"';
  const { status, stdout, stderr } = spawnSync("bash", ["-c", timed, line], {
    cwd,
    env,
    input,
    encoding: "utf8",
  });
  const [, real, user, system] = /^([\d.]+) ([\d.]+) ([\d.]+)\n$/.exec(stderr) ?? [];
  if (status !== 0 || real === undefined) throw new Error(`${line} failed: ${stderr}`);
  const answer = JSON.parse(stdout.trim() || "{}");
  return {
    output: answer.hookSpecificOutput,
    isSilent: Object.keys(answer).length === 0,
    ms: Number(real) * 1000,
    cpuMs: (Number(user) + Number(system)) * 1000,
  };
}
