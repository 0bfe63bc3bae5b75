import { gitStream, lineOf } from "../../system/git.js";
import type { Content, ResourceChange } from "../resource.js";
import { ABSENT, type GitStore, type Snapshot, type TreeChange, type TreeEntry } from "./store.js";

const FORMS: Readonly<Record<string, string>> = {
  "100644": "file 644",
  "100755": "file 755",
  "120000": "link",
};
/** Small objects are read this many changes at a time, by one process. */
const GROUP = 256;
const SMALL_BYTES = 64 * 1024;

const linesOf = (lines: readonly string[]) => lines.map((line) => `${line}\n`).join("");

async function sizesOf(store: GitStore, ids: readonly string[]): Promise<Map<string, number>> {
  const asked = ["cat-file", "--batch-check=%(objectsize)", "--buffer"];
  const sizes = lineOf(await store.git(asked, { input: linesOf(ids) })).split("\n");
  // An object that is missing has no size, and fails when it is read.
  return new Map(ids.map((id, place) => [id, Number(sizes[place])]));
}

async function readAll(store: GitStore, ids: readonly string[], sizes: ReadonlyMap<string, number>) {
  const { output } = await store.git(["cat-file", "--batch", "--buffer"], { input: linesOf(ids) });
  const found = new Map<string, Buffer>();
  let at = 0;
  for (const id of ids) {
    const start = output.indexOf("\n", at) + 1;
    found.set(id, output.subarray(start, start + Number(sizes.get(id))));
    at = start + Number(sizes.get(id)) + 1;
  }
  return found;
}

/** Gives changes their content, which is read only when it is asked for. */
async function* withContent(store: GitStore, changes: readonly TreeChange[]): AsyncGenerator<ResourceChange> {
  if (changes.length === 0) return;
  const idsOf = (some: readonly TreeChange[]) =>
    some.flatMap(({ old, now }) => [old, now].filter(({ mode }) => mode !== ABSENT).map(({ id }) => id));
  const sizes = await sizesOf(store, idsOf(changes));
  const isSmall = (id: string) => Number(sizes.get(id)) < SMALL_BYTES;
  for (let from = 0; from < changes.length; from += GROUP) {
    const group = changes.slice(from, from + GROUP);
    let small: Promise<Map<string, Buffer>> | undefined;
    const contentOf = ({ mode, id }: TreeEntry): Content | undefined => {
      if (mode === ABSENT) return undefined;
      async function* read(): AsyncGenerator<Buffer> {
        if (!isSmall(id)) return yield* gitStream(["cat-file", "-p", id], store.options());
        small ??= readAll(store, idsOf(group).filter(isSmall), sizes);
        yield (await small).get(id) as Buffer;
      }
      return { bytes: Number(sizes.get(id)), form: FORMS[mode], read };
    };
    for (const { path, old, now } of group) yield { path, before: contentOf(old), after: contentOf(now) };
  }
}

export async function* changesBetween(
  store: GitStore,
  before: Snapshot | null,
  after: Snapshot,
): AsyncGenerator<ResourceChange> {
  yield* withContent(store, await store.changes(before?.tree, after.tree));
}

/** The messages of a run's own commits, and the versions of files that only they hold. */
export async function* historyBetween(
  store: GitStore,
  before: Snapshot,
  after: Snapshot,
): AsyncGenerator<ResourceChange> {
  const tips = (after.parents ?? [after.commit]).filter((tip) => tip !== before.commit);
  if (tips.length === 0) return;
  const objects = await store.git(["rev-list", "--objects", ...tips, "--not", before.commit, after.tree]);
  const asked = ["cat-file", "--batch-check=%(objecttype) %(objectname) %(rest)", "--buffer"];
  const lines = lineOf(await store.git(asked, { input: objects.output })).split("\n");
  const found = lines.flatMap((line) => {
    const [, id, path] = /^(?:blob|commit) (\w+) (.*)$/s.exec(line) ?? [];
    return id === undefined ? [] : [{ id, path: path ?? "" }];
  });
  const olds = found.some(({ path }) => path) ? await store.entries(before.tree) : undefined;
  const none = { mode: ABSENT, id: "" };
  yield* withContent(
    store,
    found.map(({ id, path }) => ({ path, old: olds?.get(path) ?? none, now: { mode: "100644", id } })),
  );
}
