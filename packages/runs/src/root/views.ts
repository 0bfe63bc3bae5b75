import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import type { RootRecord } from "../ledger/records.js";
import type { Paths } from "../resources/resource.js";
import { codeOf } from "../system/disk.js";
import type { Root } from "./root.js";

/** Another process may do the same at the same time, and then its rename stands. */
function renameUnlessLate(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if (!["ENOENT", "ENOTEMPTY", "EEXIST"].includes(String(codeOf(error)))) throw error;
  }
}

async function retire(root: Root, view: string): Promise<void> {
  const away = root.newPath();
  renameUnlessLate(view, away);
  await root.discard(root.copyAt(away));
}

/** Removes the copies of the versions before one. */
export async function retireViews(root: Root, before: number): Promise<void> {
  const views = join(root.area, "views");
  mkdirSync(views, { recursive: true, mode: 0o700 });
  for (const name of readdirSync(views)) if (Number(name) < before) await retire(root, join(views, name));
}

/** A copy of the canonical version for reading. It takes the place of older ones, and of one that was written to. */
export async function viewOf(root: Root, canonical: RootRecord): Promise<Paths> {
  await retireViews(root, canonical.version);
  const view = root.copyAt(join(root.area, "views", String(canonical.version)));
  if (existsSync(view.folder)) {
    const { sealed, flaws, ignored } = await root.seal(view, canonical);
    if (sealed.fingerprint === canonical.fingerprint && flaws.length + ignored.length === 0)
      return view.paths;
    await retire(root, view.folder);
  }
  await root.withCopy(canonical, ({ folder }) => renameUnlessLate(folder, view.folder));
  return view.paths;
}
