import {
  chmodSync,
  constants,
  copyFileSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  type Stats,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { breather, codeOf, isWithin } from "../../system/disk.js";
import { MAX_DEPTH } from "../copies/names.js";
import type { Project } from "./project.js";

/** Equal to no other, so that a file with this stamp is always written or read again. */
export const UNTRUSTED = Number.NaN;

/** The project's ignored files, each with its change time, and their folders. */
export interface Ignored {
  readonly files: Map<string, number>;
  readonly folders: Set<string>;
  /** The files of a virtual environment that may name the project by its absolute path. */
  readonly relocated: Set<string>;
}

/** The user removed it meanwhile, or may not read it. A run does without it. */
const OUT_OF_REACH: readonly unknown[] = ["ENOENT", "ENOTDIR", "EACCES"];
const NAMES_ITS_PLACE = /^bin\/[^/]+$|\/site-packages\/(?:[^/]+\.(?:pth|egg-link)|__editable__[^/]*\.py)$/;
const MAX_SCRIPT_BYTES = 64 * 1024;

function reached<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (OUT_OF_REACH.includes(codeOf(error))) return undefined;
    throw error;
  }
}

/** Lists what lies in the paths that the project ignores. No change time from `since` on is trusted. */
export async function listIgnored(
  project: Project,
  tops: readonly string[],
  since: number,
): Promise<Ignored> {
  const found: Ignored = { files: new Map(), folders: new Set(), relocated: new Set() };
  const breathe = breather();

  /** Notes a file, and says whether the path is a folder instead. */
  function visit(path: string, environment: string | undefined): boolean {
    const stats = reached(() => lstatSync(`${project.top}/${path}`));
    if (stats?.isDirectory()) return !project.withholds(`${path}/`);
    if (!(stats?.isFile() || stats?.isSymbolicLink()) || project.withholds(path)) return false;
    const isScript = environment !== undefined && stats.isFile() && stats.size < MAX_SCRIPT_BYTES;
    const isRelocated = isScript && NAMES_ITS_PLACE.test(path.slice(environment.length + 1));
    if (isRelocated) found.relocated.add(path);
    found.files.set(path, isRelocated || stats.ctimeMs >= since ? UNTRUSTED : identityOf(stats));
    return false;
  }

  async function descend(folder: string, outer: string | undefined, depth: number): Promise<void> {
    found.folders.add(folder);
    await breathe();
    const names = (depth < MAX_DEPTH && reached(() => readdirSync(`${project.top}/${folder}`))) || [];
    const environment = names.includes("pyvenv.cfg") ? folder : outer;
    for (const name of names) {
      const path = `${folder}/${name}`;
      // A linked work tree's .git leads to the project's own refs.
      if (name !== ".git" && visit(path, environment)) await descend(path, environment, depth + 1);
    }
  }

  for (const top of tops.map((path) => path.replace(/\/$/, "")))
    if (visit(top, undefined)) await descend(top, undefined, 0);
  return found;
}

/**
 * A number that changes with every write to a file, and when another file takes its name. A folder that is renamed
 * into place keeps its files' change times, so the inode counts too.
 */
export function identityOf({ ino, ctimeMs }: Stats): number {
  return ctimeMs + (ino % 2 ** 20) * 1009;
}

/** Copies one ignored file into the copy at `top`, so that nothing in it leads back to the project. */
export function lend(project: Project, path: string, top: string, isRelocated: boolean): void {
  const [source, copy] = [join(project.top, path), join(top, path)];
  reached(() => {
    const stats = lstatSync(source);
    if (stats.isSymbolicLink()) {
      const written = readlinkSync(source);
      const target = resolve(dirname(source), written);
      const inside = written.startsWith("/") ? relative(dirname(source), target) || "." : written;
      return symlinkSync(isWithin(project.top, target) ? inside : target, copy);
    }
    const content = isRelocated ? readFileSync(source) : undefined;
    if (content?.includes(project.top) && !content.includes(0)) {
      const place = project.store.site.seenAt?.(top) ?? top;
      writeFileSync(copy, content.toString().split(project.top).join(place), { flag: "wx" });
      return chmodSync(copy, stats.mode & 0o777);
    }
    copyFileSync(source, copy, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
    // Caches of compiled code compare times.
    utimesSync(copy, stats.atimeMs / 1000, stats.mtimeMs / 1000);
  });
}

/** Ignore rules that name exactly these paths. */
export function rulesFor(paths: readonly string[]): string {
  return paths.map((path) => `/${path.replace(/[\\*?[ ]/g, "\\$&").replace(/[\r\n]/g, "?")}\n`).join("");
}
