import type { AnyEffect, Mapping } from "../toolbox/toolbox.js";

/** What a file would otherwise have to declare for one server. Its own mapping of a tool replaces a preset's. */
export interface Preset {
  readonly effects: readonly AnyEffect[];
  readonly mappings: ReadonlyMap<string, Mapping>;
  readonly pass: readonly string[];
  readonly folders?: Folders;
}

/** The folders that a coding agent's rules turn on, with their links resolved. */
export interface Folders {
  readonly project: string;
  readonly home: string;
  readonly scratch: readonly string[];
}
