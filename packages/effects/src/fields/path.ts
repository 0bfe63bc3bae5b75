import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join, parse, resolve, sep } from "node:path";
import { errorText, isWithinPath, SpragError } from "@sprag/core";
import { z } from "zod";
import { refuse } from "./refuse.js";
import { notePath } from "./trace.js";

const MAX_LINKS = 40;
const MAX_LENGTH = 4096;

/**
 * A file inside `base`, parsed to the absolute path that the file system would reach: `..` and symlinks are
 * followed, also where the file does not exist yet. A path that leads outside `base` is refused. Names are
 * never trimmed or normalized. A denial of a path covers everything beneath it.
 */
export function path(options: { readonly base: string }): z.ZodType<string, string> {
  const base = options?.base;
  if (typeof base !== "string" || base === "") {
    throw new SpragError(
      "invalid_definition",
      "field.path needs { base }, the folder that paths must stay in.",
    );
  }
  const folder = resolve(base);
  return z.string().transform((text, context) => {
    if (text === "" || text.length > MAX_LENGTH || text.includes("\0")) {
      return refuse(context, `must be a path of 1 to ${MAX_LENGTH} characters, with no NUL`);
    }
    if (/^~(?:[/\\]|$)/.test(text)) {
      return refuse(
        context,
        'starts with "~", which only some tools expand: give the full path, or start with "./"',
      );
    }
    try {
      const root = follow(folder, folder);
      const reached = follow(root, text);
      return isWithinPath(reached, root) ? notePath(reached) : refuse(context, `leads outside ${root}`);
    } catch (error) {
      return refuse(context, `cannot be resolved: ${errorText(error)}`);
    }
  });
}

/** Walks a path one name at a time, as the kernel does. `realpath` alone fails on what does not exist yet. */
function follow(from: string, text: string): string {
  // One call does for a path that exists. Only `..` is left to the walk, since Windows drops it before links.
  const whole = resolve(from, text);
  if (!text.includes("..") && existsSync(whole)) return realpathSync.native(whole);

  let reached = from;
  let links = 0;
  const names: string[] = [];
  const enter = (route: string) => {
    const { root } = parse(route);
    if (isAbsolute(route)) reached = resolve(root);
    names.unshift(...route.slice(root.length).split(sep === "/" ? "/" : /[/\\]/));
  };

  enter(text);
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = name === ".." ? dirname(reached) : join(reached, name);
    const entry = lstatSync(next, { throwIfNoEntry: false });
    if (entry?.isSymbolicLink()) {
      if (++links > MAX_LINKS) throw new Error("it has too many symbolic links");
      enter(readlinkSync(next));
    } else {
      // The native call gives the name as it is on disk, where the file system ignores case or Unicode form.
      reached = entry ? realpathSync.native(next) : next;
    }
  }
  return reached;
}
