import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { type Command, Option } from "commander";
import { defaultStore } from "../../input/default-store.js";

export interface PlaceOptions {
  readonly root?: string;
  readonly store?: string;
  readonly json?: boolean;
}

const ROOT = ".sprag";

/** Adds `--root`, `--store` and `--json`. */
export function withPlaceOptions(command: Command): Command {
  return command
    .addOption(
      new Option(
        "--root <folder>",
        "the folder that holds every version (default: .sprag, at the top of the repository)",
      ).env("SPRAG_ROOT"),
    )
    .addOption(
      new Option(
        "--store <store>",
        "the ledger: a SQLite file or a postgres:// URL (default: sprag.db in the root)",
      ).env("SPRAG_STORE"),
    )
    .option("--json", "print JSON");
}

export const isRoot = (folder: string): boolean => existsSync(join(folder, "runs.json"));

/** The root that was named, or else that of the current folder, or of the repository that it lies in. */
export async function rootOf({ root }: PlaceOptions): Promise<string> {
  if (root !== undefined || isRoot(ROOT)) return root ?? ROOT;
  const { workTreeOf } = await import("@sprag/runs");
  return relative(".", join((await workTreeOf(".")) ?? ".", ROOT));
}

export function storeOf({ root, store }: PlaceOptions): string {
  return store ?? (root === undefined ? defaultStore() : join(root, "sprag.db"));
}
