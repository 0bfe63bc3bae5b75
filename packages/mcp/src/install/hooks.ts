// Puts Sprag's hooks in a coding agent's settings. All three agents have the form { hooks: { EVENT: [{ hooks: [ENTRY] }] } }.
import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { isObject, SpragError, sameJson } from "@sprag/core";
import { readConfig, replaceConfig } from "./config-file.js";
import { parseJson } from "./json.js";

/** What would change in an agent's settings. Nothing has been written yet. */
export interface HooksPlan {
  /** The settings as they are now. */
  readonly settings: Readonly<Record<string, unknown>>;
  /** Writes the change, and returns the path of a backup, if there was a file. It is absent when nothing would change. */
  readonly apply?: () => Promise<string | undefined>;
}

type Path = (string | number)[];

/** A command that `install` has written, or one that names `sprag hook` by hand. Two of them would claim each call twice. */
const SPRAGS = /(?:^|[\s/\\'"])sprag(?:@\S+)?['"]? hook\s+-|\shook --host \w+ --policy\s/;
const isSprags = (entry: unknown) => SPRAGS.test(String(Object(entry).command));

/**
 * Plans to make `entries`, by event, Sprag's only hooks in the file. With none, it takes Sprag's hooks out. Other
 * settings and hooks stay, with their comments.
 *
 * @throws SpragError `invalid_argument` for a file that cannot be understood.
 */
export async function planHooks(path: string, entries: Readonly<Record<string, object>>): Promise<HooksPlan> {
  const { applyEdits, modify, parse } = await import("jsonc-parser");
  const file = existsSync(path) ? await readConfig(path) : undefined;
  const bom = file?.text.startsWith("\uFEFF") ? "\uFEFF" : "";
  const before = file?.text.slice(bom.length).trim() ? file.text.slice(bom.length) : "{}\n";
  // Listing the keys refuses one that is there twice.
  (await parseJson(path, before)).fields().get("hooks")?.fields();

  let text = before;
  const indent = /^[ \t]+(?=")/m.exec(before)?.[0] ?? "  ";
  const formattingOptions = {
    insertSpaces: indent[0] === " ",
    tabSize: indent[0] === " " ? indent.length : 4,
  };
  const set = (at: Path, value: unknown) => {
    text = applyEdits(text, modify(text, at, value, { formattingOptions }));
  };
  const groupsNow = () => groupsIn(path, parse(text));

  for (const event of new Set([...Object.keys(groupsNow()), ...Object.keys(entries)])) {
    const wanted = entries[event] && { hooks: [entries[event]] };
    const own = (groupsNow()[event] ?? []).filter((group) => entriesIn(group).some(isSprags));
    if (sameJson(JSON.parse(JSON.stringify(own)), JSON.parse(JSON.stringify(wanted ? [wanted] : []))))
      continue;
    for (let at = firstOwn(groupsNow(), event); at; at = firstOwn(groupsNow(), event)) set(at, undefined);
    if (wanted) set(["hooks", event, -1], wanted);
  }

  const settings = parse(before);
  if (text === before) return { settings };
  // A file that its agent could not read is never written.
  await parseJson(path, text);
  async function apply(): Promise<string | undefined> {
    if (!file) {
      await mkdir(dirname(path), { recursive: true });
      return void (await writeFile(path, text, { flag: "wx" }));
    }
    const backup = await replaceConfig(file, bom + text);
    if (/^\s*\{\s*\}\s*$/.test(text) && file.path === path) await rm(path);
    return backup;
  }
  return { settings, apply };
}

function groupsIn(path: string, settings: unknown): Record<string, unknown[]> {
  const hooks = isObject(settings) ? (settings.hooks ?? {}) : undefined;
  if (isObject(hooks) && Object.values(hooks).every(Array.isArray)) return hooks as Record<string, unknown[]>;
  throw new SpragError(
    "invalid_argument",
    `${path} must be an object whose "hooks" has a list for each event.`,
  );
}

function entriesIn(group: unknown): unknown[] {
  const { hooks } = Object(group);
  return Array.isArray(hooks) ? hooks : [];
}

/** The place of one of Sprag's entries for an event, or of the largest part of the file that holds nothing else. */
function firstOwn(groups: Record<string, unknown[]>, event: string): Path | undefined {
  const list = groups[event] ?? [];
  const group = list.findIndex((each) => entriesIn(each).some(isSprags));
  if (group < 0) return undefined;
  const entries = entriesIn(list[group]);
  if (entries.length > 1) return ["hooks", event, group, "hooks", entries.findIndex(isSprags)];
  if (list.length > 1) return ["hooks", event, group];
  return Object.keys(groups).length > 1 ? ["hooks", event] : ["hooks"];
}
