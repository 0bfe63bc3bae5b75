// A run that changes 10 files of a git repository with many ignored files, beside a new work tree that is given them.
// Usage: tsx bench/repository.ts [TRACKED [IGNORED]]
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { built, sprag } from "./desk.js";
import { heading, interleaved, median, ratio, scratchFolder } from "./rounds.js";
import { FILE_BYTES, GIT, makeTree, pathOf, shell, timed } from "./trees.js";

const { gitRepository, openRuns } = await built<typeof import("sprag/runs")>("runs");

const [TRACKED = 10_000, IGNORED = 5 * TRACKED] = process.argv.slice(2).map(Number);
const CHANGED = 10;
const ROUNDS = 5;

const folder = scratchFolder();
const [project, copy] = [join(folder, "project"), join(folder, "copy")];
// The root's working copies are then on the same file system as the peer's, and go with the scratch folder.
process.env.TMPDIR = folder;
makeTree(project, TRACKED);
makeTree(join(project, "node_modules"), IGNORED);
writeFileSync(join(project, ".gitignore"), "node_modules\n");
shell(project, `${GIT} init -q; ${GIT} add -A; ${GIT} commit -qm Start; ${GIT} repack -adq`);

let edits = 0;
function edit(top: string): void {
  edits++;
  for (let n = 0; n < CHANGED; n++)
    writeFileSync(join(top, pathOf(Math.floor((n * TRACKED) / CHANGED))), `// ${edits}\n`);
}

const firewall = await sprag.openFirewall({ store: join(project, ".sprag/sprag.db") });

/** It opens the root each time, as `sprag run` does, and ends with a branch in the project. */
const run = (checks: { name: string; command: string }[]) => async () => {
  const resources = { workspace: gitRepository({ from: project }) };
  const runs = await openRuns(firewall, { root: join(project, ".sprag"), resources, contract: { checks } });
  const { disposition, changes, branch } = await runs.execute(({ paths }) => edit(paths.workspace));
  if (branch === undefined || changes.files !== CHANGED)
    throw new Error(`The run was ${disposition}, with ${changes.files} changes.`);
};

/** The peer is not charged for removing its copy. */
async function worktree(): Promise<number> {
  const ms = await timed(() => {
    shell(project, `${GIT} worktree add -q --detach ../copy; cp -a node_modules ../copy`);
    edit(copy);
    shell(copy, `${GIT} commit -qam Run`);
  });
  rmSync(copy, { recursive: true });
  shell(project, `${GIT} worktree prune`);
  return ms;
}

const contenders: Record<string, () => Promise<number>> = {
  "A run": () => timed(run([])),
  "A run with a check, which gets a copy of its own": () =>
    timed(run([{ name: "installed", command: "test -d node_modules" }])),
  "git worktree add, cp -a of the ignored files, and a commit": worktree,
};
const firstMs = await timed(run([]));
const figures = await interleaved(Object.values(contenders), { rounds: ROUNDS, warmUp: 0 });
await firewall.close();

const [plain = [], , peer = []] = figures;
heading(
  `${CHANGED} files changed of ${TRACKED}, with ${IGNORED} ignored, ${FILE_BYTES} bytes each. Medians of ${ROUNDS} rounds, from the second run on.`,
);
console.table(
  Object.fromEntries(
    Object.keys(contenders).map((name, place) => {
      const ms = figures[place] ?? [];
      return [name, { ms: Math.round(median(ms)), "× git": ratio(ms, peer) }];
    }),
  ),
);
console.log(
  `The import and the first run took ${Math.round(firstMs)} ms, and the second run ${Math.round(plain[0] ?? 0)} ms.`,
);
