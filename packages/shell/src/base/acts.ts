import { basename, dirname, join, relative } from "node:path";
import { clip, foldersAbove, isWithinPath, type JsonObject } from "@sprag/core";
import { Disk, type Entry } from "./disk.js";
import { isKnown, shown, TooMuch, UNKNOWN } from "./text.js";

/** One effect that a command would have. */
export interface Act {
  readonly type: string;
  readonly params: JsonObject;
  /** What it reaches beneath its first path. */
  readonly entries?: readonly string[];
  /** It counts only once the mission has changed this file. */
  readonly onceChanged?: string;
}

const MAX_ACTS = 990;
const MAX_OF_A_TYPE = 400;
const MAX_PACKAGES = 50;
const MAX_ENTRIES = 20_000;
const MAX_PATH = 4096;
const MAX_ARGS = 200;
export const MAX_TEXT = 2000;

const STREAM = /^\/dev\/(?:null|zero|u?random|tty|std(?:in|out|err)|fd\/\d+)$/;

/** Collects what a command would do. Its paths are absolute, and may be partly unknown. */
export class Acts {
  readonly disk = new Disk();
  /** The text of the simple command that is being looked at. */
  command = "";
  /** The project's file that the command comes from. Code in it is the project's own until the mission changes that file. */
  origin: string | undefined;
  readonly #acts = new Map<string, Act>();
  readonly #counts = new Map<string, number>();
  /** The files that are read once the list has its fill of reads. */
  readonly #furtherReads = new Set<string>();
  #entries = 0;

  /** `start` is the folder that the command starts in, and `ownFiles` are the firewall's. */
  constructor(
    private readonly start = "/",
    readonly ownFiles: readonly string[] = [],
  ) {}

  get all(): Act[] {
    const paths = [...this.#furtherReads];
    if (paths[0] === undefined) return [...this.#acts.values()];
    // They are one read, of the folder that holds them all, so that each is still judged.
    const path =
      foldersAbove(paths[0]).findLast((folder) => paths.every((one) => isWithinPath(one, folder))) ?? "/";
    const entries = paths.map((one) => relative(path, one)).filter(Boolean);
    return [...this.#acts.values(), { type: "file.read", params: { path }, entries }];
  }

  add(act: Act): void {
    const key = JSON.stringify([act.type, act.params, act.onceChanged, act.entries?.length]);
    if (this.#acts.has(key)) return;
    if (this.#acts.size >= MAX_ACTS) throw new TooMuch("too many effects");
    this.#acts.set(key, act);
    this.#counts.set(act.type, (this.#counts.get(act.type) ?? 0) + 1);
  }

  /** Ends the list of a command that is past a limit. The rest is opaque, and may change any file. */
  giveUp(why: string): void {
    const changes = ["file.delete", "file.move"].filter((type) => this.#counts.has(type));
    for (const type of ["file.write", ...changes]) this.#acts.set(type, { type, params: { unknown: why } });
    this.#acts.set(why, { type: "code.run", params: { code: why } });
  }

  /** Something runs whose effects cannot be known. */
  code(code = this.command, onceChanged = this.origin): void {
    const isChanged = onceChanged === undefined || !isKnown(onceChanged) || this.disk.isChanged(onceChanged);
    const params = { code: clip(shown(code), MAX_TEXT) };
    this.add({ type: "code.run", params, ...(!isChanged && { onceChanged: this.disk.real(onceChanged) }) });
  }

  /** An effect whose params are a program and its words. */
  started(type: string, program: string, words: readonly string[]): void {
    const args = words.slice(0, MAX_ARGS).map((word) => clip(shown(word), MAX_TEXT));
    this.add({ type, params: { program: shown(program), args } });
  }

  /** A file is run as a program. It is opaque if the mission has written it. */
  script(path: string): void {
    this.code(this.command, path);
  }

  read(path: string, whole = false): void {
    const entries = whole ? this.#beneath("file.read", path) : undefined;
    if (this.#hasRoomFor("file.read") || !this.#isPath(path)) this.#file("file.read", path, entries);
    else this.#readFurther(path, entries);
    // In "$DIR/.env", the folder that is not known may well be this one.
    const known = path.slice(path.lastIndexOf(UNKNOWN) + 1);
    if (!isKnown(path) && /^\/./.test(known) && this.disk.entry(this.start + known))
      this.read(this.start + known);
  }

  list(path: string): void {
    if (isKnown(path)) this.#file("file.list", path);
  }

  /** `text` is all that the file will hold, where that is known. */
  write(path: string, { whole = false, text }: { whole?: boolean; text?: string } = {}): void {
    const isFile = this.#file("file.write", path, whole ? this.#beneath("file.write", path) : undefined);
    if (isFile && (!this.disk.isFolder(path) || this.disk.mayBeGone(path)))
      this.disk.make(path, { kind: "file", text });
  }

  /** A file is written by putting a new one in its place, so a link of that name is lost. */
  replace(path: string): void {
    this.write(path);
    if (this.disk.entry(path, false)?.kind === "link") this.delete(path);
  }

  /** The folders above it are made too, if they are missing. */
  mkdir(path: string): void {
    const missing =
      isKnown(path) && path.length <= MAX_PATH
        ? [...foldersAbove(path), path].filter((one) => !this.disk.entry(one) || this.disk.mayBeGone(one))
        : [];
    this.#file("file.mkdir", path);
    for (const folder of missing) {
      this.#file("file.mkdir", folder);
      this.disk.make(folder, { kind: "folder" });
    }
  }

  delete(given: string, whole = true): void {
    const modules = isKnown(given)
      ? foldersAbove(this.disk.real(given, false)).find((folder) => basename(folder) === "node_modules")
      : undefined;
    // Emptying node_modules one package at a time is still one thing.
    const path = modules && (this.#counts.get("file.delete") ?? 0) > MAX_PACKAGES ? modules : given;
    const isFolder = whole && !modules && this.disk.entry(path, false)?.kind === "folder";
    if (!this.#file("file.delete", path, isFolder ? this.#beneath("file.delete", path) : [])) return;
    if (basename(path) === ".git" && isFolder) this.discard("repository", dirname(path));
    this.disk.remove(path);
  }

  copy(source: string, destination: string): void {
    this.read(source, true);
    const entries = this.#beneath("file.write", source);
    if (!this.#file("file.write", destination, entries)) return;
    this.#arrive(source, destination, this.disk.entry(source), true);
    // Whether a link is copied as a link depends on the program and its options.
    if (this.disk.entry(source, false)?.kind === "link")
      this.#arrive(source, destination, this.disk.entry(source, false), false);
  }

  move(source: string, destination: string): void {
    if (
      STREAM.test(destination) ||
      !this.#fits("file.move", source) ||
      !this.#fits("file.move", destination)
    ) {
      this.copy(source, destination);
      this.delete(source);
      return;
    }
    const entry = this.disk.entry(source, false);
    const entries = entry?.kind === "folder" ? this.#beneath("file.move", source) : [];
    for (const from of this.#spellings(source, false))
      for (const to of this.#spellings(destination, false))
        this.add({ type: "file.move", params: { source: from, destination: to }, entries });
    this.#arrive(source, destination, entry, false);
    this.disk.remove(source);
  }

  link(to: string, path: string): void {
    if (this.disk.entry(path, false)?.kind === "link") this.delete(path);
    if (this.#file("file.write", path)) this.disk.make(path, { kind: "link", to }, false);
  }

  discard(what: string, cwd: string, paths: readonly string[] = []): void {
    const repository = shown(this.disk.folderWith(".git", cwd) ?? cwd);
    this.add({ type: "git.discard", params: { repository, what, names: paths.map(shown) } });
  }

  #readFurther(path: string, entries: readonly string[] = []): void {
    const real = this.disk.real(path);
    for (const one of [this.disk.real(path, false), real, ...entries.map((name) => join(real, name))])
      this.#furtherReads.add(one);
    if (this.#furtherReads.size > MAX_ENTRIES) throw new TooMuch("too many files to read");
  }

  #arrive(source: string, destination: string, entry: Entry | undefined, followLast: boolean): void {
    const inner = entry?.kind === "folder" ? this.disk.beneath(source).entries : [];
    this.disk.make(destination, { kind: entry?.kind ?? "file", to: entry?.to }, followLast);
    for (const [name, { kind, to }] of inner) this.disk.make(join(destination, name), { kind, to }, false);
  }

  /** What lies in a folder. Past the limit, the rest of it is an unknown path. */
  #beneath(type: string, path: string): string[] {
    if (!this.disk.isFolder(path)) return [];
    const { entries, isWhole } = this.disk.beneath(path);
    const names = [...entries.keys()].slice(0, Math.max(0, MAX_ENTRIES - this.#entries));
    this.#entries += names.length;
    if (!isWhole || names.length < entries.size) this.#file(type, UNKNOWN);
    return names;
  }

  #fits(type: string, path: string): boolean {
    return this.#hasRoomFor(type) && this.#isPath(path);
  }

  #hasRoomFor(type: string): boolean {
    return (this.#counts.get(type) ?? 0) < MAX_OF_A_TYPE;
  }

  #isPath(path: string): boolean {
    return isKnown(path) && path.length <= MAX_PATH && path.isWellFormed() && isKnown(this.disk.real(path));
  }

  /** A path as it was given, and where the command's own links would lead it. */
  #spellings(path: string, followLast: boolean): string[] {
    const real = this.disk.real(path, followLast);
    return real === this.disk.real(path, followLast, true) ? [path] : [path, real];
  }

  /** It says whether the path is a file's, and known. */
  #file(type: string, path: string, entries?: readonly string[]): boolean {
    if (STREAM.test(path)) return false;
    if (!this.#fits(type, path)) {
      if (type !== "file.list") this.add({ type, params: { unknown: clip(shown(this.command), MAX_TEXT) } });
      return false;
    }
    for (const spelling of this.#spellings(path, type !== "file.delete"))
      this.add({ type, params: { path: spelling }, entries });
    return true;
  }
}
