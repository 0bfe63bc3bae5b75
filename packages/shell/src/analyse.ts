import { type Act, Acts } from "./base/acts.js";
import { pathFrom } from "./base/disk.js";
import type { Programs } from "./base/program.js";
import { TooMuch } from "./base/text.js";
import { loadShell } from "./load-shell.js";
import { envelope } from "./models/patches.js";
import { type Search, searchIn } from "./models/search.js";

/** Where a command would run. */
export interface Place {
  readonly cwd: string;
  /** The variables whose values are known. */
  readonly env: Readonly<Record<string, string>>;
  /** What a policy knows of programs, on top of what is built in. */
  readonly programs?: Programs;
  /** The policy and the hooks' settings, which git may sweep away as untracked files. */
  readonly ownFiles?: readonly string[];
}

function collect(text: string, work: (acts: Acts) => void, acts = new Acts()): Act[] {
  acts.command = text;
  try {
    work(acts);
  } catch (error) {
    if (!(error instanceof TooMuch)) throw error;
    acts.giveUp(error.message);
  }
  return acts.all;
}

/** All that a Bash command may do, as the disk is now. */
export function actsOfCommand(command: string, { cwd, env, programs = {}, ownFiles }: Place): Act[] {
  const { Shell } = loadShell();
  return collect(
    command,
    (acts) => new Shell(acts, programs).script(command, { cwd, env }),
    new Acts(cwd, ownFiles),
  );
}

/** The same for a patch in Codex's format. */
export function actsOfPatch(patch: string, cwd: string): Act[] {
  return collect(patch, (acts) => envelope(acts, cwd, patch));
}

/** The same for a search of a file or a folder. */
export function actsOfSearch(path: string, search: Search): Act[] {
  return collect(path, (acts) => searchIn(acts, path, search));
}

/** The same for a read of whatever some globs match. */
export function actsOfReading(globs: readonly string[], cwd: string): Act[] {
  return collect(globs.join(" "), (acts) => {
    for (const path of globs.flatMap((glob) => acts.disk.glob(cwd, glob, true)))
      acts.read(pathFrom(cwd, path), true);
  });
}
