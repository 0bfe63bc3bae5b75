// A run that changes 10 files of a large tree, beside two usual ways to give an agent a copy and keep what it did.
// Usage: tsx bench/runs.ts [FILES...]
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { built, sprag } from "./desk.js";
import { heading, interleaved, median, ratio, scratchFolder } from "./rounds.js";
import { FILE_BYTES, GIT, makeTree, pathOf, shell, timed } from "./trees.js";

const { directory, openRuns } = await built<typeof import("sprag/runs")>("runs");

const SIZES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [10_000, 100_000];
const CHANGED = 10;

async function measure(files: number): Promise<void> {
  const folder = scratchFolder();
  const [project, copy] = [join(folder, "project"), join(folder, "copy")];
  makeTree(project, files);
  let edits = 0;
  function edit(top: string): void {
    edits++;
    for (let n = 0; n < CHANGED; n++)
      writeFileSync(join(top, pathOf(Math.floor((n * files) / CHANGED))), `// ${edits}\n`);
  }

  const firewall = await sprag.openFirewall({ store: join(folder, "sprag.db") });
  const root = join(folder, "state");
  const protectedPaths = ["AGENTS.md"];
  const checks = [
    {
      name: "edited",
      run: ({ paths }: { paths: { workspace: string } }) =>
        readFileSync(join(paths.workspace, pathOf(0)), "utf8") === `// ${edits}\n`,
    },
  ];
  /** It opens the root each time, as `sprag run` does, so that nothing is carried over in memory. */
  const run = (checked: boolean) => async () => {
    const resources = { workspace: directory({ from: project }) };
    const runs = await openRuns(firewall, {
      root,
      resources,
      contract: { protectedPaths, checks: checked ? checks : [] },
    });
    const { disposition, changes } = await runs.execute(({ paths }) => edit(paths.workspace));
    if (disposition !== "promoted" || changes.files !== CHANGED)
      throw new Error(`The run was ${disposition}, with ${changes.files} changes.`);
  };
  const firstMs = await timed(run(false));
  shell(
    folder,
    `${GIT} init -q --bare repo; export GIT_DIR=repo GIT_WORK_TREE=project; ${GIT} add -A; ${GIT} commit -qm Start`,
  );
  shell(folder, `${GIT} -C repo repack -adq`);

  /** A peer is not charged for removing its copy. Sprag's figures include its own clearing up. */
  async function peer(before: string, after: string): Promise<number> {
    const ms = await timed(() => {
      shell(folder, before);
      edit(copy);
      shell(copy, after);
    });
    rmSync(copy, { recursive: true });
    shell(folder, `${GIT} -C repo worktree prune`);
    return ms;
  }

  const contenders: Record<string, () => Promise<number>> = {
    "A run": () => timed(run(false)),
    "A run with a check, which gets a copy of its own": () => timed(run(true)),
    "cp -r, and sha256sum of everything": () =>
      peer("cp -r project copy", "find . -type f -exec sha256sum {} + > ../sums"),
    "git worktree add, and a commit": () =>
      peer(`${GIT} -C repo worktree add -q --detach ../copy`, `${GIT} add -A; ${GIT} commit -qm Run`),
  };
  const rounds = files > 20_000 ? 3 : 5;
  const figures = await interleaved(Object.values(contenders), { rounds, warmUp: 0 });
  await firewall.close();
  rmSync(folder, { recursive: true });

  const [plain = [], , copying = [], git = []] = figures;
  heading(
    `${CHANGED} files changed of ${files}, ${FILE_BYTES} bytes each. Medians of ${rounds} rounds, from the second run on.`,
  );
  console.table(
    Object.fromEntries(
      Object.keys(contenders).map((name, place) => {
        const ms = figures[place] ?? [];
        return [name, { ms: Math.round(median(ms)), "× cp": ratio(ms, copying), "× git": ratio(ms, git) }];
      }),
    ),
  );
  console.log(
    `The import and the first run took ${Math.round(firstMs)} ms, and the second run ${Math.round(plain[0] ?? 0)} ms.`,
  );
}

for (const files of SIZES) await measure(files);
