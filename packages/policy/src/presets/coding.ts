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

/**
 * The tools of coding agents, and of the filesystem server. `own` are the firewall's files in the project, and `served`
 * is the folder that the server must stay in.
 */
export function coding(
  folder: string,
  { project = ".", scratch = [], programs }: CodingOptions,
  own: readonly string[],
  served?: string,
): Preset {
  const real = (name: string) =>
    realPath(resolve(folder, /^~(?:\/|$)/.test(name) ? join(homedir(), name.slice(1)) : name));
  const folders = { project: real(project), home: real("~"), scratch: scratch.map(real) };
  const path = pathAnywhere([folders.project, folders.home, ...folders.scratch]);
  const env = { HOME: homedir(), TMPDIR: process.env.TMPDIR ?? "" };
  const ownFiles = own.map((name) => realPath(resolve(folders.project, name)));
  return {
    effects: [...fileEffects(path), ...codingEffects({ env, programs, ownFiles })],
    ...codingTools(folders, served),
    folders,
  };
}
