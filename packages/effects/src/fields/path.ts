import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, parse, resolve, sep } from "node:path";
import { errorText, isWithinPath, SpragError } from "@sprag/core";
import { z } from "zod";
import { refuse } from "./refuse.js";
import { isParsingEntries, notePath } from "./trace.js";

const MAX_LINKS = 40;
const MAX_LENGTH = 4096;

/**
 * A file inside `base`, parsed to the absolute path that the file system would reach: `..` and symlinks are
 * followed, also where the file does not exist yet. A path that leads outside `base` is refused. Names are
 * never trimmed or normalized. A denial of a path covers everything beneath it. Rules and denials also judge
 * it under the name that it was given.
 *
 * With `entry`, it names what a move or a delete acts on: a link at its end is not followed, and a folder is judged
 * for all that lies in it. That is the default where the effect's type ends in a word such as `move` or `delete`.
 */
export function path(options: {
  readonly base: string;
  readonly entry?: boolean;
}): z.ZodType<string, string> {
  const base = options?.base;
  if (typeof base !== "string" || base === "") {
    throw new SpragError(
      "invalid_definition",
      "field.path needs { base }, the folder that paths must stay in.",
    );
  }
  const { entry } = options;
  if (entry !== undefined && typeof entry !== "boolean")
    throw new SpragError("invalid_definition", "field.path needs entry to be true or false.");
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
      const root = follow(folder, folder).reached;
      const route = follow(root, text);
      const isEntry = entry ?? isParsingEntries();
      const actedOn = (isEntry && route.lastLink) || route.reached;
      if (!isWithinPath(route.reached, root) || !isWithinPath(actedOn, root))
        return refuse(context, `leads outside ${root}`);
      return notePath(actedOn, { otherNames: namesOf(route, [root]), isEntry });
    } catch (error) {
      return refuse(context, `cannot be resolved: ${errorText(error)}`);
    }
  });
}

/**
 * An absolute path anywhere, for an effect that is one part of a shell command. A move or delete of a link is only
 * that. A link above one of `roots` only spells that root another way.
 */
export function pathAnywhere(roots: readonly string[]): z.ZodType<string, string> {
  return z.string().transform((text, context) => {
    if (!isAbsolute(text) || text.length > MAX_LENGTH || text.includes("\0"))
      return refuse(context, `must be an absolute path of up to ${MAX_LENGTH} characters, with no NUL`);
    const isEntry = isParsingEntries();
    const route = routeTo(text);
    const { lastLink: reached, links } = route;
    const own = isEntry && reached ? { reached, links: links.slice(0, links.indexOf(reached)) } : route;
    return notePath(own.reached, { otherNames: namesOf(own, roots), isEntry });
  });
}

/** Where a path leads, also if nothing is there yet. */
export function realPath(text: string): string {
  return routeTo(isAbsolute(text) ? text : `${resolve()}${sep}${text}`).reached;
}

function routeTo(absolute: string): Route {
  try {
    return follow(parse(absolute).root, absolute);
  } catch {
    // What cannot be followed here, such as a loop of links or a closed folder, cannot be followed by a tool either.
    return { reached: resolve(absolute), links: [] };
  }
}

interface Route {
  readonly reached: string;
  /** The links on the way, in the order that they were met. */
  readonly links: readonly string[];
  /** The link that the path's own last name is, if it is one. */
  readonly lastLink?: string;
}

/** Walks a path one name at a time, as the kernel does. `realpath` alone fails on what does not exist yet. */
function follow(from: string, text: string): Route {
  // One call does for a path that exists and has no link. Windows drops `..` before it follows links.
  const whole = resolve(from, text);
  if (!text.includes("..") && existsSync(whole) && realpathSync.native(whole) === whole)
    return { reached: whole, links: [] };

  let reached = from;
  let lastLink: string | undefined;
  const links: string[] = [];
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
      const link = isWithinPath(next, from) && next !== from ? spelledAsOnDisk(next) : next;
      if (links.push(link) > MAX_LINKS) throw new Error("it has too many symbolic links");
      if (names.length === 0) lastLink ??= link;
      enter(readlinkSync(next));
    } else {
      // The native call gives the name as it is on disk, where the file system ignores case or Unicode form.
      reached = entry ? realpathSync.native(next) : next;
    }
  }
  return { reached, links, lastLink };
}

/** `realpath` cannot spell a link's own name, since it follows the link. */
function spelledAsOnDisk(link: string): string {
  const fold = (name: string) => name.normalize("NFC").toLowerCase();
  const [given, names] = [basename(link), readdirSync(dirname(link))];
  if (names.includes(given)) return link;
  return join(dirname(link), names.find((name) => fold(name) === fold(given)) ?? given);
}

/** What the file at the end of a route is called: its real name, and its name through each link, the first link last. */
function namesOf({ reached, links }: Route, roots: readonly string[]): string[] {
  const names = [reached];
  for (const link of links.toReversed()) {
    const leadsTo = realPath(link);
    // A link above the base, such as /tmp on macOS, only spells the base another way.
    if (roots.some((root) => !isWithinPath(link, root) && isWithinPath(root, leadsTo))) continue;
    const beneath = names.findLast((name) => isWithinPath(name, leadsTo));
    if (beneath !== undefined) names.push(join(link, beneath.slice(leadsTo.length)));
  }
  return names;
}
