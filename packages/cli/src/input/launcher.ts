import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";

/** This command's own file, by its real path. */
export const ownScript = (): string => realpathSync(process.argv[1] ?? "");

/** The hook's own program, which starts several times faster than the whole command. Run from source, there is none. */
export function hookScript(): string | undefined {
  const script = join(dirname(ownScript()), "sprag-hook.cjs");
  return existsSync(script) ? script : undefined;
}
