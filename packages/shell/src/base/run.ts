import type { Acts } from "./acts.js";
import type { Arguments } from "./arguments.js";

/** What a program is started with, besides its words. */
export interface Start {
  readonly cwd: string;
  /** The text on its standard input, if it has any. */
  readonly stdin?: string;
  /** The variables that it inherits. */
  readonly env: Readonly<Record<string, string>>;
}

/** Follows what a program starts. Each gives what that would print. */
export interface Launcher {
  readonly acts: Acts;
  command(words: readonly string[], start: Start): string;
  /** `args` start with `$0`. */
  script(text: string, start: Start, args?: readonly string[]): string;
}

/** One run of one program. */
export interface Run extends Start {
  readonly program: string;
  /** The subcommands that were named. */
  readonly commands: readonly string[];
  /** The words after the program's name. */
  readonly words: readonly string[];
  readonly args: Arguments;
  readonly acts: Acts;
  readonly launch: Launcher;
  /** The absolute path that a word names. */
  path(word: string): string;
}

/** Adds a run's acts. It may give what the program would print. */
export type Model = ((run: Run) => string) | ((run: Run) => void);
