import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { field, noteRespelled } from "@sprag/effects";
import type { z } from "zod";

/**
 * A path as the filesystem server reaches it. For a name that does not exist, the server takes a neighbour that
 * is the same in Unicode's composed form, so the neighbour is what must be checked.
 */
export function serverPath(base: string): z.ZodType<string, string> {
  const inside = field.path({ base });
  return inside.transform((path, context) => {
    const twin = twinOf(path);
    if (twin === undefined) return path;
    const reached = inside.safeParse(twin).data;
    if (reached !== undefined && twinOf(reached) === undefined) return noteRespelled(reached, path);
    context.addIssue({ code: "custom", message: `is another spelling of ${twin}: use the names on disk` });
    return path;
  });
}

/** The path with its first missing name spelt as a neighbour on disk is, if there is such a neighbour. */
function twinOf(path: string): string | undefined {
  if (existsSync(path)) return undefined;
  let missing = path;
  while (dirname(missing) !== missing && !existsSync(dirname(missing))) missing = dirname(missing);
  const composed = basename(missing).normalize("NFC");
  const name = readdirSync(dirname(missing)).find((entry) => entry.normalize("NFC") === composed);
  return name === undefined ? undefined : join(dirname(missing), name, path.slice(missing.length));
}
