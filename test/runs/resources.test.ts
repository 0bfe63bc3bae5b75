import { randomBytes } from "node:crypto";
import { existsSync, linkSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { directory, httpObject, jsonDocument, resourceConformance, sqliteFile } from "sprag/runs";
import { describe, expect, onTestFinished, test } from "vitest";
import { bytesIn, codesOf, objectServer, openDesk, sql, write } from "./desk.js";

const text = (path) => readFileSync(path, "utf8");
const plainFile = { write: (path, value) => writeFileSync(path, value), read: text };

describe.each(
  Object.entries({
    directory: () => ({
      resource: directory,
      write: (path, value) => write(path, { "a/b": value }),
      read: (path) => text(join(path, "a/b")),
    }),
    sqliteFile: () => ({
      resource: sqliteFile,
      write: (path, value) =>
        sql(path, `create table if not exists t (v); delete from t; insert into t values ('${value}')`),
      read: (path) => sql(path, "select v from t")[0],
    }),
    jsonDocument: () => ({
      resource: jsonDocument,
      write: (path, value) => writeFileSync(path, JSON.stringify({ value })),
      read: (path) => JSON.parse(text(path)).value,
    }),
    httpObject: async () => {
      const { url } = await objectServer();
      return { resource: () => httpObject({ url }), ...plainFile };
    },
  }),
)("%s conforms", (_, subject) => {
  const names = resourceConformance({ resource: directory, ...plainFile }).map(({ name }) => name);
  test.each(names)("%s", async (name) => {
    await resourceConformance(await subject())
      .find((found) => found.name === name)
      .run();
  });
});

test("the suite fails a provider that hands out hard links", async () => {
  const keep = (content, site) => {
    const name = Buffer.from(content).toString("hex");
    writeFileSync(join(site.folder, name), content);
    return name;
  };
  const linking = {
    kind: "linking",
    create: (site) => keep("start", site),
    fork: (name, path, site) => linkSync(join(site.folder, name), path),
    seal: (path, _, site) => ({ snapshot: keep(text(path), site) }),
    fingerprint: (name) => name,
    diff: () => [],
    discard: (path) => rmSync(path, { force: true }),
  };
  const failed = [];
  for (const { name, run } of resourceConformance({ resource: () => linking, ...plainFile }))
    await run().catch(() => failed.push(name));
  expect(failed).toEqual(
    expect.arrayContaining([
      "a write to a copy reaches no snapshot and no other copy",
      "a diff shows what went and what came",
    ]),
  );
});

describe("sqliteFile", () => {
  test("nothing of a deleted row stays in a promoted database", async () => {
    const { runs } = await openDesk();
    const run = await runs.execute(({ paths }) =>
      sql(
        paths.db,
        `create table t (v); create index i on t (v); create table gone (v); insert into gone values ('hush');
        with recursive n (n) as (select 1 union all select n + 1 from n where n < 300)
          insert into t select iif(n % 3, 'hush', 'kept') || n from n;
        insert into t values (replace(hex(zeroblob(9000)), '00', 'hush'));
        delete from t where v like 'hush%'; drop table gone`,
      ),
    );
    const { db } = (await runs.canonical()).paths;
    expect([run.evidence, readFileSync(db).includes("hush")]).toEqual([[], false]);
    expect(sql(db, "select count(*) from t union all select * from pragma_integrity_check")).toEqual([
      100,
      "ok",
    ]);
  });

  test("a journal that names another file is not played back", async () => {
    const { runs } = await openDesk();
    const run = await runs.execute(({ paths }) =>
      writeFileSync(`${paths.db}-journal`, Buffer.from("00d9d505f920a163d7", "hex")),
    );
    expect(run.evidence).toMatchObject([{ message: expect.stringContaining("several databases") }]);
  });

  test("what is committed to a log that is still open is sealed, and what is not committed is not", async () => {
    const { runs } = await openDesk();
    const run = await runs.execute(({ paths }) => {
      const db = new Database(paths.db);
      onTestFinished(() => void db.close());
      db.exec(
        "pragma journal_mode = wal; create table t (v); insert into t values ('kept'); begin; insert into t values ('not')",
      );
    });
    expect(run.evidence).toEqual([]);
    expect(sql((await runs.canonical()).paths.db, "select v from t")).toEqual(["kept"]);
  });

  test("one new row in a large database costs little disk, and is all that the diff shows", async () => {
    const { runs, root } = await openDesk({ resources: { db: sqliteFile() } });
    await runs.execute(({ paths }) =>
      sql(
        paths.db,
        `create table big (v); create table keyed (k primary key) without rowid; create virtual table search using fts5(v);
         with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000) insert into big select hex(randomblob(500)) from n`,
      ),
    );
    const before = bytesIn(root);
    const run = await runs.execute(({ paths }) => sql(paths.db, "insert into big values ('one more')"));
    expect(bytesIn(root) - before).toBeLessThan(before / 8);
    expect(await runs.diff(run.id)).toMatchObject([
      { path: "big", patch: '@@ -1,0 +1,1 @@\n+2001, "one more"' },
    ]);
    const hidden = await runs.execute(({ paths }) =>
      sql(paths.db, "create trigger t after insert on KEYED begin select 1; end; pragma user_version = 2"),
    );
    expect(hidden.changes.listed.map(({ path }) => path)).toEqual(["keyed", "sqlite_header"]);
  });
});

test.each([
  ["db", "is no database", (path) => writeFileSync(path, randomBytes(5000)), "SQLite cannot read it"],
  ["db", "is a symlink", (path) => [rmSync(path), symlinkSync("memory", path)], "not a plain file"],
  ["memory", "is a symlink", (path) => [rmSync(path), symlinkSync("db", path)], "not a plain file"],
  ["memory", "is gone", (path) => rmSync(path), "was removed"],
  ["memory", "is cut short", (path) => writeFileSync(path, '{"a": '), "not JSON"],
  ["memory", "has a key twice", (path) => writeFileSync(path, '{"a": ":\\"", "\\u0061": 1}'), "key twice"],
  ["memory", "has a long number", (path) => writeFileSync(path, "[9007199254740993]"), "rounded"],
  ["memory", "is too deep", (path) => writeFileSync(path, "[".repeat(99) + "]".repeat(99)), "nested"],
])("a run whose %s %s is quarantined", async (resource, _, spoil, reason) => {
  const { runs } = await openDesk();
  const run = await runs.execute(({ paths }) => spoil(paths[resource]));
  expect(run.evidence).toMatchObject([{ resource, message: expect.stringContaining(reason) }]);
});

test("a document's layout, key order and byte order mark are no part of its fingerprint", async () => {
  const { runs } = await openDesk({ resources: { memory: jsonDocument({ initial: { a: 1, b: 2 } }) } });
  const run = await runs.execute(({ paths }) => writeFileSync(paths.memory, '\uFEFF{"b":2,\r\n"a":1}'));
  expect([run.candidate, run.changes.files]).toEqual([run.base.fingerprint, 0]);
  expect(JSON.parse(text((await runs.canonical()).paths.memory))).toEqual({ a: 1, b: 2 });
});

test("a document may have any colon, quote or number that reads one way", async () => {
  const { runs } = await openDesk();
  const content = String.raw`{"a:\\": "\":9007199254740993", "b": [1e20, 0.12345678901234567890, 9007199254740992]}`;
  expect((await runs.execute(({ paths }) => writeFileSync(paths.memory, content))).evidence).toEqual([]);
});

test("damaged content is refused, and never handed to a run", async () => {
  const { runs, root } = await openDesk();
  sql(join(root, "resources/memory/blobs.db"), "update blobs set data = x'5b5d'");
  await expect(runs.execute(() => {})).rejects.toMatchObject({ code: "resource_unavailable" });
});

describe("httpObject", () => {
  async function openRemote() {
    const object = await objectServer("v0");
    const desk = await openDesk({ resources: { flags: httpObject({ url: object.url }) } });
    const set = (value, meanwhile = () => {}) =>
      desk.runs.execute(({ paths, defer }) => {
        writeFileSync(paths.flags, value);
        defer(desk.notify, { to: "ops", text: value });
        meanwhile();
      });
    return { ...desk, object, set };
  }

  test("only a promotion writes, a rollback too, and a run may delete the object", async () => {
    const { object, set, runs } = await openRemote();
    await set("bad", () => JSON.parse("{"));
    expect(object.writes).toBe(0);
    expect(await set("v1")).toMatchObject({ publication: { status: "done" } });
    expect(object.body).toBe("v1");
    await runs.execute(({ paths }) => rmSync(paths.flags));
    expect([object.body, existsSync((await runs.canonical()).paths.flags)]).toEqual([undefined, false]);
    await runs.rollback(0);
    expect(object.body).toBe("v0");
  });

  test("another's write during a run is a conflict, and the next run starts from it", async () => {
    const { object, set, runs, sent } = await openRemote();
    const run = await set("mine", () => Object.assign(object, { body: "theirs" }));
    expect([run.disposition, object.body, sent]).toEqual(["conflict", "theirs", []]);
    await runs.execute(({ paths }) => writeFileSync(paths.flags, `${text(paths.flags)} and mine`));
    expect(object.body).toBe("theirs and mine");
  });

  test("another's write just after the promotion stands, and the run's calls are cancelled", async () => {
    const { object, set, runs, sent } = await openRemote();
    object.beforeWrite = () => Object.assign(object, { body: "theirs" });
    expect(await set("mine")).toMatchObject({
      publication: { status: "overtaken" },
      deliveries: [{ status: "cancelled" }],
    });
    expect([await runs.resume(), object.body, sent]).toEqual([[], "theirs", []]);
  });

  test("while the server is down, calls and later runs wait for the write", async () => {
    const { object, set, runs, sent } = await openRemote();
    expect(codesOf(await set("early", () => Object.assign(object, { status: 503 })))).toEqual(["check"]);
    object.status = undefined;
    object.beforeWrite = () => Object.assign(object, { status: 503 });
    expect(await set("v1")).toMatchObject({
      disposition: "promoted",
      publication: { status: "due" },
      deliveries: [{ status: "queued" }],
    });
    await expect(set("v2")).rejects.toMatchObject({ code: "resource_unavailable" });
    Object.assign(object, { status: undefined, beforeWrite: () => {} });
    await runs.resume();
    expect([object.body, sent]).toEqual(["v1", ["v1"]]);
  });
});
