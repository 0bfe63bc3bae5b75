import { listOf, sha256Hex } from "@sprag/core";
import { defineEffect } from "@sprag/effects";
import { z } from "zod";
import type { AnyEffect } from "../toolbox/toolbox.js";
import { stateForEdits } from "./edits.js";
import { FILE_SENTENCES } from "./file-sentences.js";
import { afterMove, kindOf, stateOf } from "./file-state.js";

type Path = z.ZodType<string, string>;

/**
 * The `file.*` effects of the `coding` preset. They have the params of the `filesystem` preset's, but a shell command
 * gives no content, and where its path cannot be worked out it gives `unknown`, with no target.
 */
export function fileEffects(path: Path): AnyEffect[] {
  const place = { path: path.optional(), unknown: z.string().optional() };
  const common = {
    target: (p: { path?: string; paths?: string[] }) => [...listOf(p.path), ...listOf(p.paths)],
    opaque: (p: { unknown?: string }) => p.unknown !== undefined,
    onRepeat: "run",
  } as const;
  const kindAt = (p: { path?: string }) => (p.path === undefined ? null : kindOf(p.path));
  const server = { head: z.number(), tail: z.number() };
  const listing = { sortBy: z.string(), pattern: z.string(), excludePatterns: z.array(z.string()) };
  return [
    defineEffect({
      type: "file.read",
      params: z.object({ ...place, paths: z.array(path), ...server }).partial(),
      describe: FILE_SENTENCES.read,
      ...common,
      shared: true,
    }),
    defineEffect({
      type: "file.list",
      params: z.object({ ...place, ...listing }).partial(),
      describe: FILE_SENTENCES.list,
      ...common,
      shared: true,
    }),
    defineEffect({
      type: "file.write",
      params: z.object({ ...place, content: z.string().optional() }),
      describe: FILE_SENTENCES.write,
      ...common,
      read: (p) => (p.path === undefined || p.content === undefined ? kindAt(p) : stateOf(p.path)),
      expect: (p) =>
        p.content === undefined || p.path === undefined ? {} : { sha256: sha256Hex(p.content) },
      repeatable: true,
    }),
    defineEffect({
      type: "file.edit",
      params: z.object({
        path,
        edits: z.array(z.object({ oldText: z.string(), newText: z.string(), all: z.boolean().optional() })),
        dryRun: z.boolean().default(false),
      }),
      describe: FILE_SENTENCES.edit,
      target: (p) => p.path,
      read: (p) => stateForEdits(p.path, p.edits),
      // With an empty old text, an agent's own tool makes the file.
      expect: (p, before) =>
        (p.dryRun ? before : before?.edited) ??
        (p.edits[0]?.oldText === "" ? { kind: "file" } : { sha256: null }),
      ignoreArgs: ["instruction"],
    }),
    defineEffect({
      type: "file.mkdir",
      params: z.object(place),
      describe: FILE_SENTENCES.mkdir,
      ...common,
      read: kindAt,
      expect: () => ({ kind: "directory" }),
    }),
    defineEffect({
      type: "file.delete",
      params: z.object(place),
      describe: FILE_SENTENCES.delete,
      ...common,
      read: kindAt,
      expect: () => null,
    }),
    defineEffect({
      type: "file.move",
      params: z.object({ source: path, destination: path, unknown: z.string() }).partial(),
      describe: FILE_SENTENCES.move,
      ...common,
      target: (p) => [...listOf(p.source), ...listOf(p.destination)],
      read: async (p) => ({
        source: await kindAt({ path: p.source }),
        destination: await kindAt({ path: p.destination }),
      }),
      expect: (_, states) => afterMove(states),
    }),
  ] as unknown as AnyEffect[];
}
