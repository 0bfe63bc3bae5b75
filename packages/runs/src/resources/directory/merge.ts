import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { git } from "../../system/git.js";
import type { ContentStore } from "../content.js";
import { beneath } from "../copies/names.js";
import { withScratch } from "../copies/spares.js";
import type { Site } from "../resource.js";
import { contentOf, type Entry, LARGE_BYTES, putTree, readTree, sameEntry } from "./tree.js";

type Side = Entry | undefined;

/** One path that both sides changed, in ways that do not go together. */
export interface Clash {
  readonly path: string;
  readonly ours: Side;
  readonly theirs: Side;
  /** Whether the result holds both sides between conflict markers. Otherwise it holds ours. */
  readonly isMarked: boolean;
}

export interface MergeRules {
  /** A later base for one path, where theirs is known to include it. */
  readonly baseOf?: (path: string, base: Side, theirs: Side) => Side;
  readonly theirsWins?: boolean;
}

const MAX_TEXT_BYTES = 16 * 1024 * 1024;

const isFolder = (side: Side) => side?.[1] === "folder";
const treeOf = (side: Side) => (isFolder(side) ? side?.[4] : undefined);
/** Of two values, the one that has moved. */
const moved = <T>(base: T | undefined, ours: T, theirs: T) => (ours === base ? theirs : ours);

/** A three-way merge of stored trees. It collects what clashes. */
export class TreeMerge {
  readonly clashes: Clash[] = [];

  constructor(
    private readonly store: ContentStore,
    private readonly site: Site,
    private readonly rules: MergeRules = {},
  ) {}

  async trees(base: string, ours: string, theirs: string): Promise<string> {
    return putTree(this.store, await this.#folder("", [base, ours, theirs]));
  }

  async entry(path: string, given: Side, ours: Side, theirs: Side): Promise<Side> {
    const base = this.rules.baseOf ? this.rules.baseOf(path, given, theirs) : given;
    if (sameEntry(base, theirs) || sameEntry(ours, theirs)) return ours;
    if (sameEntry(base, ours)) return theirs;
    const [name, , mode] = (ours ?? theirs) as Entry;
    const modes = moved(base?.[2], mode, theirs?.[2] ?? mode);

    if (ours && theirs ? isFolder(ours) && isFolder(theirs) : isFolder(base) && isFolder(ours ?? theirs)) {
      const tree = await this.#folder(path, [base, ours, theirs].map(treeOf));
      const isGone = tree.length === 0 && !(ours && theirs);
      return isGone ? undefined : [name, "folder", modes, tree.length, putTree(this.store, tree)];
    }
    let marked: Side;
    if (ours?.[1] === "file" && theirs?.[1] === "file") {
      const old = base?.[1] === "file" ? base : undefined;
      if (old?.[4] === ours[4] || ours[4] === theirs[4]) return [name, "file", modes, theirs[3], theirs[4]];
      if (old?.[4] === theirs[4]) return [name, "file", modes, ours[3], ours[4]];
      const text = await this.#lines([ours, old, theirs]);
      marked = text && [name, "file", modes, text.bytes, text.hash];
      if (text?.isClean) return marked;
    }
    if (this.rules.theirsWins) return theirs;
    this.clashes.push({ path, ours, theirs, isMarked: marked !== undefined });
    return marked ?? ours;
  }

  async #folder(path: string, hashes: readonly (string | undefined)[]): Promise<Entry[]> {
    const [base, ours, theirs] = hashes.map(
      (hash) =>
        new Map((hash === undefined ? [] : readTree(this.store, hash)).map((entry) => [entry[0], entry])),
    );
    const tree: Entry[] = [];
    for (const name of [...new Set([...(ours?.keys() ?? []), ...(theirs?.keys() ?? [])])].sort()) {
      const entry = await this.entry(
        beneath(path, name),
        base?.get(name),
        ours?.get(name),
        theirs?.get(name),
      );
      if (entry) tree.push(entry);
    }
    return tree;
  }

  /** Has git merge three texts. It gives nothing for what is binary or too large. */
  async #lines(sides: readonly Side[]) {
    if (sides.some((side) => (side?.[3] ?? 0) > MAX_TEXT_BYTES)) return undefined;
    const texts = sides.map((side) =>
      Buffer.concat(side ? [...(contentOf(this.store, side).read() as Iterable<Buffer>)] : []),
    );
    if (texts.some((text) => text.includes(0))) return undefined;
    return withScratch(this.site, async (cwd) => {
      const names = ["accepted", "base", "run"];
      for (const [place, name] of names.entries()) writeFileSync(join(cwd, name), texts[place] as Buffer);
      // Its exit code counts the conflicts, and it must find no repository above.
      const { code } = await git(["merge-file", ...names], { cwd, env: { GIT_DIR: cwd }, maxCode: 127 });
      const result = join(cwd, "accepted");
      const merged = readFileSync(result);
      const hash = merged.length < LARGE_BYTES ? this.store.put(merged) : this.store.putFile(result).hash;
      return { hash, bytes: merged.length, isClean: code === 0 };
    });
  }
}
