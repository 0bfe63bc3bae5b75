import { listOf, sha256Hex } from "@sprag/core";
import { defineEffect } from "@sprag/effects";
import { z } from "zod";
import type { AnyEffect, Mapping } from "../toolbox/toolbox.js";
import { stateForEdits } from "./edits.js";
import { FILE_SENTENCES } from "./file-sentences.js";
import { afterMove, stateOf } from "./file-state.js";
import type { Preset } from "./preset.js";
import { serverPath } from "./server-path.js";

export const READS = {
  read_file: "file.read",
  read_text_file: "file.read",
  read_media_file: "file.read",
  read_multiple_files: "file.read",
  list_directory: "file.list",
  list_directory_with_sizes: "file.list",
  directory_tree: "file.list",
  search_files: "file.list",
  get_file_info: "file.list",
  list_allowed_directories: "file.list",
};

export const WRITES = {
  write_file: "file.write",
  edit_file: "file.edit",
  create_directory: "file.mkdir",
  move_file: "file.move",
};

/** The tools of `@modelcontextprotocol/server-filesystem`. Every target is an absolute path inside `base`. */
export function filesystem(base: string): Preset {
  const path = serverPath(base);
  return {
    effects: [...readsOf(path), ...writesOf(path)] as unknown as AnyEffect[],
    mappings: new Map(Object.entries({ ...READS, ...WRITES }).map(([tool, type]) => [tool, mappingTo(type)])),
    pass: Object.keys(READS),
  };
}

/** The server replaces a file through a temporary one, so a tool that gives an error has changed nothing. */
function mappingTo(type: string): Mapping {
  return { type, direct: true, paramsOf: (args) => args, notApplied: () => true };
}

type Path = z.ZodType<string, string>;

function readsOf(path: Path) {
  const read = defineEffect({
    type: "file.read",
    params: z.object({ path, paths: z.array(path), head: z.number(), tail: z.number() }).partial(),
    describe: FILE_SENTENCES.read,
    target: (p) => [...listOf(p.path), ...listOf(p.paths)],
    onRepeat: "run",
  });
  const list = defineEffect({
    type: "file.list",
    params: z
      .object({ path, sortBy: z.string(), pattern: z.string(), excludePatterns: z.array(z.string()) })
      .partial(),
    describe: FILE_SENTENCES.list,
    target: (p) => listOf(p.path),
    onRepeat: "run",
  });
  return [read, list];
}

/** Only an edit does harm when it is made twice, so only an edit replays. */
function writesOf(path: Path) {
  const write = defineEffect({
    type: "file.write",
    params: z.object({ path, content: z.string() }),
    describe: FILE_SENTENCES.write,
    target: (p) => p.path,
    read: (p) => stateOf(p.path),
    expect: (p) => ({ sha256: sha256Hex(p.content) }),
    onRepeat: "run",
  });
  const edit = defineEffect({
    type: "file.edit",
    params: z.object({
      path,
      edits: z.array(z.object({ oldText: z.string(), newText: z.string() })),
      dryRun: z.boolean().default(false),
    }),
    describe: FILE_SENTENCES.edit,
    target: (p) => p.path,
    read: (p) => stateForEdits(p.path, p.edits),
    // No file has a null digest: edits that do not fit are never verified, whatever the server says.
    expect: (p, before) => (p.dryRun ? before : before?.edited) ?? { sha256: null },
  });
  const mkdir = defineEffect({
    type: "file.mkdir",
    params: z.object({ path }),
    describe: FILE_SENTENCES.mkdir,
    target: (p) => p.path,
    read: (p) => stateOf(p.path),
    expect: () => ({ kind: "directory" }),
    onRepeat: "run",
  });
  const move = defineEffect({
    type: "file.move",
    params: z.object({ source: path, destination: path }),
    describe: FILE_SENTENCES.move,
    target: (p) => [p.source, p.destination],
    read: async (p) => ({ source: await stateOf(p.source), destination: await stateOf(p.destination) }),
    expect: (_, states) => afterMove(states),
    onRepeat: "run",
  });
  return [write, edit, mkdir, move];
}
