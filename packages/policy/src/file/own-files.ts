import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { filesOfLedger } from "@sprag/firewall";
import type { Policy } from "@sprag/kernel";
import type { Folders } from "../presets/preset.js";

/** The files in which each coding agent's hooks are registered or switched off, by its folder and that folder's variable. */
const HOOK_SETTINGS = [
  [".claude", "CLAUDE_CONFIG_DIR", ["settings.json", "settings.local.json"]],
  [".codex", "CODEX_HOME", ["hooks.json", "config.toml"]],
  [".gemini", undefined, ["settings.json", "trustedFolders.json"]],
] as const;

/** Those files in a project, relative to it. */
export const PROJECT_SETTINGS: readonly string[] = HOOK_SETTINGS.flatMap(([name, , files]) =>
  files.map((one) => join(name, one)),
);

type OwnFiles = Pick<Policy, "readOnly" | "keepOut">;

/** What no tool may touch under one policy file. A coding agent may read the policy, which is a file of its project. */
export function ownFilesOf(
  file: string,
  given: OwnFiles,
  baseline: OwnFiles = {},
  folders?: Folders,
): OwnFiles {
  const path = resolve(file);
  const project = folders?.project ?? dirname(path);
  const settings = HOOK_SETTINGS.flatMap(([name, variable, files]) =>
    [join(project, name), join(homedir(), name), (variable && process.env[variable]) || []]
      .flat()
      .flatMap((folder) => files.map((one) => join(folder, one))),
  );
  const listed = (key: keyof OwnFiles) => [
    ...(baseline[key] ?? []),
    ...(given[key] ?? []).map((name) => resolve(dirname(path), name)),
  ];
  return {
    readOnly: [...new Set([...listed("readOnly"), path, ...settings])],
    keepOut: [
      ...new Set([
        ...listed("keepOut"),
        // Every database's URL that `sprag install` has saved, also for another hook or proxy than this one.
        join(project, ".sprag", "stores"),
        ...(folders ? filesOfLedger(join(project, ".sprag", "sprag.db")) : [path]),
      ]),
    ],
  };
}
