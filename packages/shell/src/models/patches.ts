import type { Acts } from "../base/acts.js";
import { pathFrom } from "../base/disk.js";
import type { Run } from "../base/run.js";
import { isKnown, UNKNOWN } from "../base/text.js";

/** Codex's patch format. Its parser allows space around a header, so an indented one counts too. */
export function envelope(acts: Acts, cwd: string, patch: string): void {
  let updated: string | undefined;
  for (const line of patch.split("\n")) {
    const [, verb, name = ""] =
      /^\*\*\* (Add File|Delete File|Update File|Move to): (.+)/s.exec(line.trim()) ?? [];
    if (verb === undefined) continue;
    const path = pathFrom(cwd, name);
    if (verb === "Delete File") acts.delete(path, false);
    else if (verb === "Move to" && updated !== undefined) acts.move(updated, path);
    else acts.write(path);
    updated = verb === "Update File" ? path : undefined;
  }
}

export function applyPatch({ acts, cwd, words, stdin }: Run): void {
  const patch = words[0] ?? stdin ?? UNKNOWN;
  envelope(acts, cwd, patch);
  if (!isKnown(patch)) acts.write(UNKNOWN);
}

/** `patch`, `git apply` and `git am`, which change the files that a diff names. */
export function diff({ program, args, acts, path, stdin }: Run): void {
  const isGit = program === "git";
  const [named] = isGit ? [] : args.operands;
  const sources = [
    ...args.operands.slice(isGit ? 0 : 1),
    ...(isGit ? [] : args.valuesOf("-i --input")),
  ].filter((name) => name !== "-");
  for (const source of sources) acts.read(path(source));
  if (args.has("--dry-run --abort --continue")) return;
  if (named !== undefined) {
    acts.replace(path(named));
    return;
  }
  const text =
    sources.length > 0
      ? sources.map((name) => acts.disk.text(path(name)) ?? "").join("\n")
      : (stdin ?? UNKNOWN);
  if (!isKnown(text)) acts.write(UNKNOWN);
  const strip = args.valuesOf("-p --strip")[0] ?? (isGit ? "1" : undefined);
  const [folder = "."] = isGit ? args.valuesOf("--directory") : [];
  const headers =
    /^(?:--- ([^\t\r\n]+).*\r?\n\+\+\+ ([^\t\r\n]+)|\*\*\* ([^\t\r\n]+).*\r?\n--- ([^\t\r\n]+)|diff --git (\S+) (\S+))/gm;
  for (const [, ...names] of text.matchAll(headers)) {
    for (const name of names.filter((one) => one !== undefined && one !== "/dev/null")) {
      const kept = name
        .replace(/^"|"$/g, "")
        .split("/")
        .slice(strip === undefined ? -1 : Number(strip))
        .join("/");
      acts.replace(name.includes("\\") ? UNKNOWN : pathFrom(path(folder), kept));
    }
  }
}
