import { listOf } from "@sprag/core";

interface Params {
  readonly path?: string;
  readonly paths?: readonly string[];
  readonly source?: string;
  readonly destination?: string;
  readonly dryRun?: boolean;
  readonly unknown?: string;
}

const UNKNOWN = "a path that cannot be worked out";

function place({ path, paths, unknown }: Params): string {
  if (unknown !== undefined) return UNKNOWN;
  return [...listOf(path), ...listOf(paths)].join(", ") || "the allowed folders";
}

/** What an owner reads first about each `file.*` effect, in both presets. */
export const FILE_SENTENCES = {
  read: (params: Params): string => `Read ${place(params)}`,
  list: (params: Params): string => `List ${place(params)}`,
  write: (params: Params): string => `Write ${place(params)}`,
  edit: (params: Params): string => `${params.dryRun ? "Preview an edit of" : "Edit"} ${place(params)}`,
  mkdir: (params: Params): string => `Make a folder at ${place(params)}`,
  delete: (params: Params): string => `Delete ${place(params)}`,
  move: ({ source = UNKNOWN, destination = UNKNOWN }: Params): string => `Move ${source} to ${destination}`,
};
