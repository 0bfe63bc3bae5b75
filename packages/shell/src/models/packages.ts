import { join } from "node:path";
import { isObject } from "@sprag/core";
import type { Disk } from "../base/disk.js";
import { matcher } from "../base/pattern.js";
import type { Run } from "../base/run.js";
import { isKnown, UNKNOWN } from "../base/text.js";

/** A folder's package.json. No package manager runs anything from one that is missing or is not JSON. */
export function manifestIn(disk: Disk, folder: string): Readonly<Record<string, unknown>> {
  try {
    return Object(JSON.parse((disk.text(join(folder, "package.json")) ?? "{}").replace(/^\uFEFF/, "")));
  } catch (error) {
    if (error instanceof SyntaxError) return {};
    throw error;
  }
}

function scriptsIn(disk: Disk, folder: string): Map<string, string> {
  const { scripts } = manifestIn(disk, folder);
  return new Map(
    Object.entries(isObject(scripts) ? scripts : {}).map(([name, text]) => [name, String(text)]),
  );
}

/** The packages that a run is about: the nearest one, or the workspaces that it names. A filter that names none means all. */
function packagesOf({ program, args, acts: { disk }, cwd }: Run): string[] {
  const root = disk.folderWith("package.json", cwd);
  if (root === undefined) return [];
  const named = args.valuesOf("-w --workspace -F --filter");
  const isAll =
    program === "npm" ? args.has("-ws") || args.hasExactly("--workspaces") : args.has("-r --recursive");
  if (named.length === 0 && !isAll) return [root];
  const { workspaces } = manifestIn(disk, root);
  const listed = [
    ...(disk.text(join(root, "pnpm-workspace.yaml")) ?? "").matchAll(/^\s*-\s*["']?([^"'\s]+)/gm),
  ].map(([, glob]) => glob);
  const all = [Object(workspaces).packages ?? workspaces ?? [], listed]
    .flat()
    .flatMap((glob) => disk.glob(root, `${glob}/`.replace("//", "/")))
    .map((folder) => join(root, folder));
  const chosen = all.filter((folder) =>
    named.some(
      (name) => join(root, name, "/") === folder || matcher(name)(String(manifestIn(disk, folder).name)),
    ),
  );
  return chosen.length > 0 ? chosen : all;
}

const quoted = (word: string) => (isKnown(word) ? `'${word.replaceAll("'", "'\\''")}'` : '"$SPRAG_UNKNOWN"');

/** Follows a script, with those that run before and after it. It says whether the package has one of that name. */
function follow({ acts, launch, env }: Run, folder: string, name: string, words: readonly string[]): boolean {
  const manifest = join(folder, "package.json");
  const scripts = scriptsIn(acts.disk, folder);
  if (!isKnown(name) || acts.disk.isChanged(manifest)) acts.code(acts.command, UNKNOWN);
  const outer = acts.origin;
  acts.origin = manifest;
  for (const each of scripts.has(name) ? [`pre${name}`, name, `post${name}`] : []) {
    const text = scripts.get(each);
    if (text !== undefined)
      launch.script([text, ...(each === name ? words.map(quoted) : [])].join(" "), { cwd: folder, env });
  }
  acts.origin = outer;
  return scripts.has(name);
}

/** `npm run x`, `npm test`, and `yarn x`, which runs the program `x` if there is no such script. */
export function packageScript(run: Run): void {
  const { program, commands, args, words, launch, acts, path } = run;
  const [command = ""] = commands;
  const isNamed = /^(?:run|run-script|rum|urn)$/.test(command);
  const name = isNamed ? args.operands[0] : command.replace(/^ts?t?$/, "test");
  if (name === undefined) return;
  const rest =
    program === "npm"
      ? args.operands.slice(isNamed ? 1 : 0)
      : words
          .slice(words.indexOf(isNamed ? name : command) + 1)
          .filter((word, at) => at > 0 || word !== "--");
  const found = packagesOf(run).filter((folder) => follow(run, folder, name, rest));
  if (found.length > 0 || program === "npm") return;
  launch.command(
    acts.disk.entry(path(name))?.kind === "file" ? ["node", name, ...rest] : [name, ...rest],
    run,
  );
}

/** run-s and its kin take the names of scripts, or globs of them. */
export function packageScripts(run: Run): void {
  for (const folder of packagesOf(run))
    for (const name of scriptsIn(run.acts.disk, folder).keys())
      if (run.args.operands.some((glob) => matcher(glob)(name))) follow(run, folder, name, []);
}

export function yarnWorkspace(run: Run): void {
  const [name = "", ...rest] = run.args.operands;
  const words =
    run.commands[0] === "workspace" ? ["--filter", name] : ["--recursive", ...(name === "run" ? [name] : [])];
  run.launch.command(["yarn", ...words, ...rest], run);
}
