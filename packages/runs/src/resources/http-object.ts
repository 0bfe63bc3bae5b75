import { lstatSync, writeFileSync } from "node:fs";
import {
  A_COUNT,
  A_DURATION,
  A_STRINGS,
  checkOptions,
  type Duration,
  durationMs,
  errorText,
  SpragError,
} from "@sprag/core";
import { readPlainFile, remove, Unfit } from "../system/disk.js";
import { ContentStore } from "./content.js";
import type { ResourceChange, ResourceProvider, Sealed, Site } from "./resource.js";

export interface HttpObjectOptions {
  /** It must give a strong `ETag`, and honour `If-Match` and `If-None-Match: *`. */
  readonly url: string | URL;
  /** Sent with every request, and never stored. */
  readonly headers?: Readonly<Record<string, string>>;
  /** It is 16 MiB unless set. */
  readonly maxBytes?: number;
  /** For each request. It is 30 seconds unless set. */
  readonly timeout?: Duration;
}

/** `content` is `null` where there is no object. Only a snapshot that was pulled has an `etag`. */
type Snapshot = { readonly content: string | null; readonly etag: string | null };

const ABSENT: Snapshot = { content: null, etag: null };

function isHttpUrl(value: unknown): boolean {
  const url =
    (typeof value === "string" || value instanceof URL) && URL.canParse(String(value)) && new URL(value);
  return url && /^https?:$/.test(url.protocol) && url.username === "" && url.password === "";
}

function* changesBetween(
  store: ContentStore,
  before: Snapshot | null,
  after: Snapshot,
): Generator<ResourceChange> {
  const side = (hash: string | null) => {
    const content = hash === null ? undefined : store.get(hash);
    return content && { bytes: content.length, read: () => [content] };
  };
  const old = before?.content ?? null;
  if (old !== after.content) yield { path: "", before: side(old), after: side(after.content) };
}

/** The local half of a remote object: its versions as files. It is enough to show them, with no server. */
export function storedObject(maxBytes: number): ResourceProvider<Snapshot> {
  return {
    kind: "httpObject",
    create: () => ABSENT,
    fork: ({ content }, path, site) =>
      ContentStore.use(site, (store) => {
        if (content !== null) writeFileSync(path, store.get(content), { flag: "wx" });
      }),
    seal: (path, base, site) =>
      ContentStore.use(site, (store): Sealed<Snapshot> => {
        if (!lstatSync(path, { throwIfNoEntry: false })) return { snapshot: ABSENT };
        try {
          return { snapshot: { content: store.put(readPlainFile(path, maxBytes)), etag: null } };
        } catch (error) {
          if (!(error instanceof Unfit)) throw error;
          return { snapshot: base, flaws: [{ message: error.message }] };
        }
      }),
    fingerprint: ({ content }) => content ?? "absent",
    diff: (before, after, site) => ContentStore.list(site, (store) => changesBetween(store, before, after)),
    discard: (path) => remove(path),
    sweep: (live, site, thorough) =>
      ContentStore.use(site, (store) =>
        store.keepOnly(new Set(live.flatMap(({ content }) => content ?? [])), thorough),
      ),
  };
}

/**
 * An object on an HTTP server, as a file. A run starts from what the server has, and only a promotion writes to it,
 * on the condition that its ETag is unchanged. Where there is no object there is no file.
 *
 * @example
 * const resources = { flags: httpObject({ url: "https://config.example/flags.json", headers: { authorization } }) };
 *
 * @throws SpragError `invalid_argument`
 */
export function httpObject(options: HttpObjectOptions): ResourceProvider<Snapshot> {
  checkOptions(
    "httpObject",
    options,
    {
      url: ["an http or https URL with no password in it", isHttpUrl],
      headers: A_STRINGS,
      maxBytes: A_COUNT,
      timeout: A_DURATION,
    },
    ["url"],
  );
  const { maxBytes = 16 * 1024 * 1024 } = options;
  const url = new URL(options.url);
  // A query may hold a signature, so no message shows it.
  const unavailable = (problem: string, cause?: unknown) =>
    new SpragError("resource_unavailable", `${url.origin}${url.pathname} ${problem}`, { cause });

  async function request(method: string, conditions: Record<string, string> = {}, body?: Buffer) {
    const chunks: Uint8Array[] = [];
    let [response, bytes]: [Response | undefined, number] = [undefined, 0];
    try {
      const headers = new Headers(options.headers);
      // Servers weaken the ETag of what they compress.
      for (const [name, value] of Object.entries({ "accept-encoding": "identity", ...conditions }))
        headers.set(name, value);
      const signal = AbortSignal.timeout(Math.min(durationMs(options.timeout) ?? 30_000, 2 ** 31 - 1));
      response = await fetch(url, { method, headers, body, redirect: "manual", signal });
      for await (const chunk of response.body ?? []) {
        chunks.push(chunk);
        bytes += chunk.length;
        if (bytes > maxBytes) break;
      }
    } catch (cause) {
      throw unavailable(`did not answer ${method}: ${errorText(Object(cause).cause ?? cause)}`, cause);
    }
    if (bytes > maxBytes && method === "GET")
      throw unavailable(`is larger than maxBytes, which is ${maxBytes}.`);
    return { status: response.status, etag: response.headers.get("etag"), body: Buffer.concat(chunks) };
  }

  async function pull(site: Site): Promise<Snapshot> {
    const { status, etag, body } = await request("GET", { "cache-control": "no-cache" });
    if (status === 404) return ABSENT;
    if (status !== 200) throw unavailable(`answered GET with ${status}.`);
    if (!etag?.startsWith('"'))
      throw unavailable("gave no strong ETag, so a write could lose somebody else's.");
    return { content: await ContentStore.use(site, (store) => store.put(body)), etag };
  }

  async function push({ etag }: Snapshot, { content }: Snapshot, site: Site): Promise<boolean> {
    const body = content === null ? undefined : await ContentStore.use(site, (store) => store.get(content));
    const method = body ? "PUT" : "DELETE";
    const { status } = await request(
      method,
      etag === null ? { "if-none-match": "*" } : { "if-match": etag },
      body,
    );
    const refused = status === 412 || (status === 404 && etag !== null);
    if (!refused && (status < 200 || status > 299)) throw unavailable(`answered ${method} with ${status}.`);
    // The write that was in the way may be this very one, from before a crash.
    return !refused || (await pull(site)).content === content;
  }

  return { ...storedObject(maxBytes), create: pull, remote: { pull, push } };
}
