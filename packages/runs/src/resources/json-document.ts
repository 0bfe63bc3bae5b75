import { writeFileSync } from "node:fs";
import {
  ANYTHING,
  ambiguitiesIn,
  canonicalJson,
  checkOptions,
  errorText,
  freezeJson,
  isJsonObject,
  type Json,
  SpragError,
  sameJson,
} from "@sprag/core";
import { codeOf, readPlainFile, remove, Unfit } from "../system/disk.js";
import { ContentStore } from "./content.js";
import { type ResourceChange, type ResourceProvider, textContent } from "./resource.js";

export interface JsonDocumentOptions {
  /** Version 0. It is `{}` unless set. */
  readonly initial?: unknown;
}

/** `text` is the hash of the file as it was written, and `value` of its canonical form. One that is not JSON has none. */
type Snapshot = { readonly text: string; readonly value: string | null };

const MAX_BYTES = 16 * 1024 * 1024;

/** @throws for anything but JSON in UTF-8 that reads one way, within the limits of every value: 4 MiB and 64 levels. */
export function parseDocument(content: Uint8Array): Json {
  const text = new TextDecoder("utf-8", { fatal: true }).decode(content);
  const value = freezeJson(JSON.parse(text));
  // A contract judges the value and the text is what is kept, so the text must hold nothing that the value lacks.
  const [lost] = ambiguitiesIn(text);
  if (lost?.kind === "key") throw new Error("An object has the same key twice. Keep one.");
  if (lost) throw new Error(`The number ${lost.text} would be rounded. Write it as a string.`);
  return value;
}

const pretty = (value: Json) => `${JSON.stringify(value, null, 2)}\n`;

function keep(store: ContentStore, content: Buffer, value: Json): Snapshot {
  // Without a byte order mark, which JSON.parse would refuse in the next run.
  const text = Buffer.from(new TextDecoder().decode(content));
  return { text: store.put(text), value: store.put(Buffer.from(canonicalJson(value))) };
}

/** Objects are followed key by key, even where one is replaced, so that no protected key goes unnamed. */
function* changesIn(
  before: Json | undefined,
  after: Json | undefined,
  path: readonly string[],
): Generator<ResourceChange> {
  if (before !== undefined && after !== undefined && sameJson(before, after)) return;
  const keysOf = (value: Json | undefined) => (isJsonObject(value) ? Object.keys(value) : []);
  const at = (value: Json | undefined, key: string) =>
    isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  // With its key, which may be all that marks it as a secret.
  const label = path.length > 0 ? `${JSON.stringify(path.at(-1))}: ` : "";
  const leaf = (value: Json | undefined) =>
    value === undefined || keysOf(value).length > 0 ? undefined : textContent(label + pretty(value));
  const change = { path: path.join("/"), before: leaf(before), after: leaf(after) };
  if ((change.before || change.after) && !(isJsonObject(before) && isJsonObject(after))) yield change;
  for (const key of [...new Set([...keysOf(before), ...keysOf(after)])].sort())
    yield* changesIn(at(before, key), at(after, key), [...path, key]);
}

/**
 * One JSON value in a file, such as an agent's memory. Layout and the order of keys are no part of its fingerprint.
 *
 * @example
 * const resources = { memory: jsonDocument({ initial: { facts: [] } }) };
 *
 * @throws SpragError `invalid_argument`
 */
export function jsonDocument(options: JsonDocumentOptions = {}): ResourceProvider<Snapshot> {
  checkOptions("jsonDocument", options, { initial: ANYTHING });
  let initial: Json;
  try {
    initial = freezeJson(options.initial === undefined ? {} : options.initial);
  } catch (cause) {
    throw new SpragError("invalid_argument", `jsonDocument needs initial to be JSON: ${errorText(cause)}`, {
      cause,
    });
  }

  return {
    kind: "jsonDocument",
    create: (site) => ContentStore.use(site, (store) => keep(store, Buffer.from(pretty(initial)), initial)),
    fork: ({ text }, path, site) =>
      ContentStore.use(site, (store) => writeFileSync(path, store.get(text), { flag: "wx" })),

    seal: (path, base, site) =>
      ContentStore.use(site, (store) => {
        let content: Buffer;
        let value: Json;
        try {
          content = readPlainFile(path, MAX_BYTES);
        } catch (error) {
          if (!(error instanceof Unfit) && codeOf(error) !== "ENOENT") throw error;
          const message = error instanceof Unfit ? error.message : "It was removed. Leave JSON in it.";
          return { snapshot: base, flaws: [{ message }] };
        }
        try {
          value = parseDocument(content);
        } catch (error) {
          const message = `It is not JSON that can be kept (UTF-8, with no comments): ${errorText(error)}`;
          return { snapshot: { text: store.put(content), value: null }, flaws: [{ message }] };
        }
        return { snapshot: keep(store, content, value) };
      }),

    fingerprint: ({ text, value }) => value ?? text,

    diff: (before, after, site) =>
      ContentStore.list(site, (store) => {
        const read = ({ text, value }: Snapshot): Json =>
          value === null ? store.get(text).toString() : JSON.parse(store.get(value).toString());
        return changesIn(before ? read(before) : undefined, read(after), []);
      }),

    discard: (path) => remove(path),
    sweep: (live, site, thorough) =>
      ContentStore.use(site, (store) =>
        store.keepOnly(new Set(live.flatMap(({ text, value }) => [text, value ?? text])), thorough),
      ),
  };
}
