import { hasWildcard, matcher } from "../base/pattern.js";
import type { Program, Programs } from "../base/program.js";
import { namesIn } from "../base/text.js";
import { compilers } from "./compilers.js";
import { files } from "./files.js";
import { formatters } from "./formatters.js";
import { git } from "./git.js";
import { infrastructure } from "./infrastructure.js";
import { languages } from "./languages.js";
import { network } from "./network.js";
import { packages } from "./packages.js";
import { sprag } from "./sprag.js";
import { text } from "./text.js";
import { wrappers } from "./wrappers.js";

export const BUILT_IN: readonly Programs[] = [
  files,
  text,
  wrappers,
  languages,
  formatters,
  compilers,
  git,
  packages,
  infrastructure,
  network,
  sprag,
];

/** One entry on top of another. Its subcommands are tried first, and its options are added, with the roles that it gives them. */
export function merged(base: Program, top: Program): Program {
  const own = new Set(Object.values(top.options ?? {}).flatMap(namesIn));
  const options: Record<string, string> = {};
  for (const [role, names] of Object.entries(base.options ?? {}))
    options[role] = namesIn(names)
      .filter((name) => !own.has(name))
      .join(" ");
  for (const [role, more] of Object.entries(top.options ?? {}))
    options[role] = `${options[role] ?? ""} ${more}`;
  const commands = (base.commands || top.commands) && { ...top.commands, ...base.commands, ...top.commands };
  return { ...base, ...top, options, with: { ...base.with, ...top.with }, commands };
}

const indexes = new WeakMap<Programs, ReadonlyMap<string, Program>>();

/** A table's entries under each of their names. */
function byName(table: Programs): ReadonlyMap<string, Program> {
  const known = indexes.get(table);
  if (known) return known;
  const index = new Map<string, Program>();
  for (const [names, program] of Object.entries(table))
    for (const name of namesIn(names)) {
      const earlier = index.get(name);
      index.set(name, earlier ? merged(earlier, program) : program);
    }
  indexes.set(table, index);
  return index;
}

/** All that some tables say of a name. An entry that spells it out hides those that match it by a glob. */
export function lookUp(tables: readonly Programs[], name: string): Program | undefined {
  const exact = tables.flatMap((table) => byName(table).get(name) ?? []);
  if (exact.length > 0) return exact.reduce(merged);
  for (const table of tables)
    for (const [key, program] of byName(table)) if (hasWildcard(key) && matcher(key)(name)) return program;
  return undefined;
}
