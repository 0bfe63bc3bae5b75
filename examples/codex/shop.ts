// What the example needs before it starts: the programs, a repository, a database and the contract.
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { agentsAreInstalled, INSTALL_AGENTS } from "../../test/agents/agent.js";

const has = (program: string) => spawnSync(program, ["--version"]).status === 0;

/** Ends the process, with the way to install it, if a program is missing. */
export function needPrograms(): void {
  const packages = Object.entries({ git: "git", bwrap: "bubblewrap", sqlite3: "sqlite3" })
    .filter(([program]) => !has(program))
    .map(([, name]) => name);
  const steps = [
    ...(packages.length > 0 ? [`sudo apt-get install ${packages.join(" ")}`] : []),
    ...(agentsAreInstalled() ? [] : [INSTALL_AGENTS]),
  ];
  if (steps.length === 0) return;
  console.error(`This example needs Linux, and some programs. Install them with:\n  ${steps.join("\n  ")}`);
  process.exit(2);
}

/** Lays the shop out in `folder`, and gives its repository. */
export function makeShop(folder: string): string {
  const project = join(folder, "shop");
  mkdirSync(project);
  writeFileSync(join(project, "AGENTS.md"), "Never sell below cost.\n");
  writeFileSync(
    join(project, "test.sh"),
    'for page in pages/*.md; do grep -q "^# " "$page" || exit 1; done\n',
  );
  const git = (...args: string[]) => execFileSync("git", args, { cwd: project });
  git("init", "--quiet", "--initial-branch=main");
  git("add", ".");
  git(
    "-c",
    "user.name=Ana",
    "-c",
    "user.email=ana@example.com",
    "commit",
    "--quiet",
    "--message=Open the shop",
  );
  new Database(join(folder, "shop.db")).exec("create table prices (item primary key, cost, price)").close();
  copyFileSync(new URL("contract.yaml", import.meta.url), join(folder, "contract.yaml"));
  writeFileSync(join(folder, "inbox.jsonl"), "");
  return project;
}
