import { resolve } from "node:path";
import { PROGRAM_EFFECTS, type Program, ROLES } from "@sprag/shell";
import { z } from "zod";
import { coding } from "../presets/coding.js";
import { filesystem } from "../presets/filesystem.js";
import type { Preset } from "../presets/preset.js";
import type { Surroundings } from "./effects.js";
import { PROJECT_SETTINGS } from "./own-files.js";

const name = z.string().min(1);
const role = z.enum(ROLES);

const program: z.ZodType<Program> = z
  .lazy(() =>
    z
      .strictObject({
        effect: z.enum(PROGRAM_EFFECTS).describe("What running it is. It is process.run unless set."),
        operands: z
          .union([role, z.array(role).min(1)])
          .describe("By position. The last stands for the rest."),
        options: z.partialRecord(role, name).describe("The options that take a value, by what the value is."),
        with: z.record(name, program).describe("What changes when one of some options is given."),
        commands: z.record(name, program).describe("Its subcommands, by name or glob."),
        anywhere: z.boolean().describe("The subcommand may be any operand."),
      })
      .partial(),
  )
  .meta({ id: "program" });

/** The value of a file's `presets`. */
export const presetsSchema = z
  .array(
    z
      .strictObject({
        filesystem: z.strictObject({
          base: name.describe("The folder that paths must stay in, relative to this file."),
        }),
        coding: z
          .strictObject({
            project: name.describe("The project's folder, relative to this file. It is . unless set."),
            scratch: z.array(name).describe("Folders for temporary files."),
            programs: z.record(name, program).describe("What more is known of programs, by name."),
          })
          .partial(),
      })
      .partial()
      .refine((entry) => Object.keys(entry).length > 0, "needs filesystem or coding."),
  )
  .describe("Ready-made effects and mappings for coding agents and well-known MCP servers.");

/** What a file's presets add to it. Gives nothing where either this or the file's schema has found a flaw. */
export function presetsOf(
  given: unknown,
  file: string,
  { compiler, folder }: Surroundings,
): Preset | undefined {
  const { success, data: specs = [] } = presetsSchema.optional().safeParse(given);
  if (!success) return undefined;
  for (const [key, advice] of [
    ["filesystem", "Give one base that holds both folders."],
    ["coding", "Give it once."],
  ] as const) {
    const [, second] = specs.flatMap((spec, index) => (spec[key] ? index : []));
    if (second !== undefined)
      compiler.flaws.push({ path: ["presets", second], message: `names ${key} again. ${advice}` });
  }
  const base = specs.find((spec) => spec.filesystem)?.filesystem?.base;
  const served = base === undefined ? undefined : resolve(folder, base);
  const agent = specs.find((spec) => spec.coding)?.coding;
  if (agent) return coding(folder, agent, [resolve(file), ...PROJECT_SETTINGS], served);
  return served === undefined ? { effects: [], mappings: new Map(), pass: [] } : filesystem(served);
}
