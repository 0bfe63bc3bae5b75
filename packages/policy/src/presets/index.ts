import { resolve } from "node:path";
import { z } from "zod";
import { filesystem } from "./filesystem.js";
import type { Preset } from "./preset.js";

/** The value of a file's `presets`. */
export const presetsSchema = z
  .array(
    z.strictObject({
      filesystem: z.strictObject({
        base: z.string().min(1).describe("The folder that paths must stay in, relative to this file."),
      }),
    }),
  )
  .refine((presets) => presets.length <= 1, "names filesystem twice. Give one base that holds both folders.")
  .describe("Ready-made effects and mappings for well-known MCP servers.");

/** What a file's presets add to it. `folder` is the file's own. */
export function presetsOf(specs: z.infer<typeof presetsSchema> | undefined, folder: string): Preset {
  const [spec] = specs ?? [];
  if (!spec) return { effects: [], mappings: new Map(), pass: [] };
  return filesystem(resolve(folder, spec.filesystem.base));
}
