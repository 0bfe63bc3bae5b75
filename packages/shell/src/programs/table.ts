import { hasWildcard, matcher } from "../base/pattern.js";
import type { Program, Programs } from "../base/program.js";
import { namesIn } from "../base/text.js";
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
  git,
  packages,
  infrastructure,
  network,
  sprag,
];

/** One entry on top of another. Its subcommands are tried first, and its options are added. */
export function merged(base: Program, top: Program): Program {
  const options: Record<string, string> = { ...base.options };
  for (const [role, more] of Object.entries(top.options ?? {}))
    options[role] = `${options[role] ?? ""} ${more}`;
  const commands = (base.commands || top.commands) && { ...top.commands, ...base.commands, ...top.commands };
  return { ...base, ...top, options, with: { ...base.with, ...top.with }, commands };
}

/** All that some tables say of a name. An entry that spells it out hides those that match it by a glob. */
export function lookUp(tables: readonly Programs[], name: string): Program | undefined {
  const entries = tables.flatMap((table) => Object.entries(table));
  const where = (fits: (key: string) => boolean) =>
    entries.filter(([keys]) => namesIn(keys).some(fits)).map(([, program]) => program);
  const exact = where((key) => key === name);
  return exact.length > 0 ? exact.reduce(merged) : where((key) => hasWildcard(key) && matcher(key)(name))[0];
}
