import { existsSync, readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { SpragError } from "@sprag/core";
import { replaceFile } from "../../system/disk.js";
import type { Site } from "../resource.js";

/** The user's folder that a resource follows. */
export interface FollowedProject {
  readonly kind: "directory" | "gitRepository";
  readonly from: string;
}

const fileOf = (folder: string) => join(folder, "project.json");

/** What the resource whose site is `folder` has followed, if anything. */
export function projectOf(folder: string): FollowedProject | undefined {
  if (!existsSync(fileOf(folder))) return undefined;
  const { kind, from } = JSON.parse(readFileSync(fileOf(folder), "utf8")) as FollowedProject;
  return { kind, from: resolve(folder, from) };
}

/**
 * Ties a site to its project, by a path that holds when the two are moved together.
 *
 * @throws SpragError `wrong_root` if it follows another, all of which would otherwise be imported as one change.
 */
export function rememberProject({ folder }: Site, kind: FollowedProject["kind"], top: string): void {
  const known = projectOf(folder)?.from;
  if (known === top) return;
  if (known !== undefined && existsSync(known))
    throw new SpragError(
      "wrong_root",
      `This root follows ${known}, not ${top}. Give that a root of its own.`,
    );
  replaceFile(fileOf(folder), JSON.stringify({ kind, from: relative(folder, top) }));
}
