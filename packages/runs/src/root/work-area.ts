import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { errorText, SpragError, sha256Hex } from "@sprag/core";
import { ancestorsOf } from "../resources/copies/names.js";
import { isWithin, remove, replaceFile } from "../system/disk.js";

/** What tools look for in the folders above the one that they start in. */
const SIGNS_OF_A_PROJECT = [".git", "package.json", "node_modules", "pyproject.toml", "Cargo.toml", "go.mod"];
const OWNER_FILE = "root";

/** It is on a disk, unlike /tmp on many systems, and no project lies above it. */
function areasFolder(): string {
  const folder = join(process.env.TMPDIR || "/var/tmp", `sprag-${process.getuid?.()}`);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const stats = lstatSync(folder);
    if (!stats.isDirectory() || stats.uid !== process.getuid?.() || stats.mode & 0o077)
      throw new Error("it is not a folder of this user's alone.");
    return realpathSync(folder);
  } catch (cause) {
    const message = `Working copies cannot be made in ${folder}: ${errorText(cause)} Set TMPDIR to another folder.`;
    throw new SpragError("resource_unavailable", message, { cause });
  }
}

/**
 * Where a root makes its working copies. That is in the root, unless the root lies in a project: from there, a tool
 * that searches upwards would find the project's own tests, settings and packages.
 */
export function workAreaOf(root: string, projects: readonly string[]): string {
  const isInProject =
    projects.some((project) => isWithin(project, root)) ||
    [...ancestorsOf(root)].some((folder) =>
      SIGNS_OF_A_PROJECT.some((name) => existsSync(join(folder, name))),
    );
  if (!isInProject) return root;
  const area = join(areasFolder(), sha256Hex(root).slice(0, 16));
  mkdirSync(area, { recursive: true });
  if (!existsSync(join(area, OWNER_FILE))) replaceFile(join(area, OWNER_FILE), root);
  return area;
}

/** Removes the work areas beside this one whose roots have been deleted. */
export function removeOrphans(area: string): void {
  for (const name of readdirSync(join(area, ".."))) {
    const file = join(area, "..", name, OWNER_FILE);
    if (existsSync(file) && !existsSync(readFileSync(file, "utf8"))) remove(join(file, ".."));
  }
}
