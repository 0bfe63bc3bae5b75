import { resolve } from "node:path";
import { z } from "zod";
import { filesystem } from "../presets/filesystem.js";
import type { Preset } from "../presets/preset.js";
import type { Surroundings } from "./effects.js";

/** The value of a file's `presets`. */
export const presetsSchema = z
  .array(
    z.strictObject({
      filesystem: z.strictObject({
        base: z.string().min(1).describe("The folder that paths must stay in, relative to this file."),
      }),
    }),
  )
  .describe("Ready-made effects and mappings for well-known MCP servers.");

/** What a file's presets add to it. Gives nothing where either this or the file's schema has found a flaw. */
export function presetsOf(given: unknown, { compiler, folder }: Surroundings): Preset | undefined {
  const specs = presetsSchema.optional().safeParse(given);
  if (!specs.success) return undefined;
  const [spec, second] = specs.data ?? [];
  if (!spec) return { effects: [], mappings: new Map(), pass: [] };
  if (second) {
    const message = "names filesystem again. Give one base that holds both folders.";
    compiler.flaws.push({ path: ["presets", 1], message });
  }
  return filesystem(resolve(folder, spec.filesystem.base));
}
