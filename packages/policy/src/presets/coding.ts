import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { pathAnywhere, realPath } from "@sprag/effects";
import type { Programs } from "@sprag/shell";
import { codingEffects } from "./coding-effects.js";
import { codingTools } from "./coding-tools.js";
import { fileEffects } from "./file-effects.js";
import type { Preset } from "./preset.js";

export interface CodingOptions {
  readonly project?: string;
  readonly scratch?: readonly string[];
  readonly programs?: Programs;
}

/** The tools of coding agents, and of the filesystem server. `served` is the folder that the server must stay in. */
export function coding(
  folder: string,
  { project = ".", scratch = [], programs }: CodingOptions,
  served?: string,
): Preset {
  const real = (name: string) =>
    realPath(resolve(folder, /^~(?:\/|$)/.test(name) ? join(homedir(), name.slice(1)) : name));
  const folders = { project: real(project), home: real("~"), scratch: scratch.map(real) };
  const path = pathAnywhere([folders.project, folders.home, ...folders.scratch]);
  const env = { HOME: homedir(), TMPDIR: process.env.TMPDIR ?? "" };
  return {
    effects: [...fileEffects(path), ...codingEffects(env, programs)],
    ...codingTools(folders, served),
    folders,
  };
}
