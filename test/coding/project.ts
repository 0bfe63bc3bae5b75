import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { owner } from "sprag";
import { begin, finish } from "sprag/host";
import { loadPolicy } from "sprag/policy";
import { vi } from "vitest";
import { CODING_STARTER } from "../../packages/cli/src/commands/policy/coding-starter.js";
import { open, scratchFolder } from "../support/stores.js";

export function writeFiles(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

const scripts = { release: "npm publish", build: "rm -rf dist && tsc", test: "node -e 0 && vitest run src" };

/** A git project under the starter policy, in a home folder of its own. Its calls are judged, and never run. */
export async function openProject(edit = (policy) => policy) {
  // The starter policy lets anything be written in /tmp.
  const home = scratchFolder("/var/tmp");
  vi.stubEnv("HOME", home);
  vi.stubEnv("TMPDIR", "");
  const project = join(home, "code/project");
  writeFiles(home, { "code/other/data.txt": "data", ".ssh/id_ed25519": "key", ".aws/credentials": "key" });
  writeFiles(project, {
    ".env": "API_KEY=1\n",
    ".env.example": "NAME=\n",
    ".gitignore": ".env\nnode_modules\ndist\n",
    "README.md": "Hello\n",
    "list.txt": "dist\n",
    "src/a.ts": "export const a = 1;\n",
    "dist/a.js": "",
    "infra/main.tf": "",
    "node_modules/pkg/.env": "",
    "node_modules/sprag/package.json": JSON.stringify({ name: "sprag", bin: { sprag: "dist/cli.js" } }),
    "node_modules/sprag/dist/cli.js": "",
    "package.json": JSON.stringify({ scripts }),
    "sprag.yaml": edit(CODING_STARTER),
  });
  symlinkSync("../other", join(project, "link"));
  for (const args of [
    ["init", "-q"],
    ["add", "-A"],
  ])
    execFileSync("git", args, { cwd: project, env: { PATH: process.env.PATH } });

  const loaded = await loadPolicy(join(project, "sprag.yaml"));
  const store = join(project, ".sprag/sprag.db");
  const firewall = await open({ store, ...loaded });
  async function call(tool, args, context = {}) {
    const begun = await begin(firewall, loaded.callFor(tool, args, { facts: { cwd: project }, ...context }));
    if (begun.status === "claimed") await finish(firewall, begun.handoff, { result: "" }, { args });
    const verdict = { claimed: "run", passed: "run", pending: "ask", blocked: "block" }[begun.status];
    const reasons = begun.reasons ?? begun.request?.reasons ?? [];
    return {
      ...begun,
      verdict,
      reasons,
      by: reasons.map(({ name, code }) => (code === "opaque" ? code : (name ?? code))),
    };
  }
  const bash = (command, context?) => call("Bash", { command }, context);
  return { home, project, store, loaded, firewall, call, bash, ana: owner(firewall, "ana") };
}

/** A patch in Codex's format, with these headers. */
export const patchOf = (...headers) =>
  ["Begin Patch", ...headers, "End Patch"].map((header) => `*** ${header}`).join("\n");
