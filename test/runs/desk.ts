import { createHash } from "node:crypto";
import { once } from "node:events";
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import Database from "better-sqlite3";
import { defineEffect, governed } from "sprag";
import { directory, jsonDocument, openRuns, sqliteFile } from "sprag/runs";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { freshStore, open, scratchFolder } from "../support/stores.js";

export const message = defineEffect({
  type: "message.send",
  params: z.object({ to: z.string(), text: z.string() }),
});

export function write(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** Every file's text, and every link's target after an arrow. */
export function filesIn(folder, prefix = "") {
  const found = {};
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) Object.assign(found, filesIn(path, `${prefix}${entry.name}/`));
    else
      found[prefix + entry.name] = entry.isSymbolicLink()
        ? `-> ${readlinkSync(path)}`
        : readFileSync(path, "utf8");
  }
  return found;
}

export function bytesIn(path) {
  const stats = lstatSync(path);
  return stats.isDirectory()
    ? readdirSync(path).reduce((sum, name) => sum + bytesIn(join(path, name)), 0)
    : stats.size;
}

export function sql(path, text) {
  const db = new Database(path);
  try {
    return /^select/.test(text) ? db.prepare(text).pluck().all() : void db.exec(text);
  } finally {
    db.close();
  }
}

/** A root with a workspace, a database, a memory and one tool. `reopen` stands for another process. */
export async function openDesk({ files = { "AGENTS.md": "Be careful." }, rules = [], now, ...options } = {}) {
  const place = await freshStore();
  const root = join(scratchFolder(), "state");
  const from = write(scratchFolder(), files);
  const sent = [];
  async function reopen(changes = {}) {
    const policy = {
      rules: [{ name: "messages", effect: message, action: "allow" }, ...(changes.rules ?? rules)],
    };
    const firewall = await open({ ...place, effects: [message], policy, now });
    const notify = governed(firewall, { tool: "notify", effect: (args) => message(args) }, (args) => {
      sent.push(args.text);
    });
    const resources = { workspace: directory({ from }), db: sqliteFile(), memory: jsonDocument() };
    const runs = await openRuns(firewall, {
      root,
      resources,
      tools: [notify],
      ...options,
      ...changes.options,
    });
    return {
      firewall,
      notify,
      runs,
      /** A run that writes these files. */
      change: (changed, given?) => runs.execute(({ paths }) => write(paths.workspace, changed), given),
      accepted: async () => filesIn((await runs.canonical()).paths.workspace),
    };
  }
  return { ...(await reopen()), ...place, root, from, sent, reopen };
}

/** One object on a loopback server that honours ETags. */
export async function objectServer(initial?) {
  const object = { body: initial, writes: 0, status: undefined, beforeWrite: () => {}, url: "" };
  const etag = () => `"${createHash("sha1").update(object.body).digest("hex")}"`;
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const isRead = request.method === "GET";
    if (!isRead) object.beforeWrite();
    const exists = object.body !== undefined;
    if (object.status) return response.writeHead(object.status).end();
    if (isRead)
      return exists
        ? response.writeHead(200, { etag: etag() }).end(object.body)
        : response.writeHead(404).end();
    const allowed = exists
      ? request.headers["if-match"] === etag()
      : request.headers["if-none-match"] === "*";
    if (!allowed) return response.writeHead(412).end();
    object.body = request.method === "PUT" ? body : undefined;
    object.writes++;
    response.writeHead(204).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  object.url = `http://127.0.0.1:${server.address().port}/flags`;
  return object;
}

export function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

export const codesOf = (run) => run.evidence.map(({ code }) => code);
