import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { loadPolicy } from "sprag/policy";
import { expect, test } from "vitest";
import { FILESYSTEM, node, overStreams, ownerAt, statusOf, told, workplace } from "./harness.js";

/** The official client and server. The store and the policy lie inside the folder that the agent works in. */
async function start(rules = "", options?, prepare?) {
  const place = workplace(
    `
default: allow
presets: [{ filesystem: { base: ../.. } }]
rules:
  - { name: no-env, effect: "file.*", when: 'target.exists(t, t.endsWith(".env"))', action: deny }
${rules}`,
    (folder) => {
      mkdirSync(join(folder, "own/state"), { recursive: true });
      return join(folder, "own/state");
    },
  );
  prepare?.(place.folder);
  const client = new Client({ name: "agent", version: "1" });
  await client.connect((await overStreams(place, node(FILESYSTEM, place.folder), options)).transport);
  const { tools } = await client.listTools();
  const at = (name) => join(place.folder, name);
  const call = (name, args, more?) => client.callTool({ name, arguments: args }, undefined, more);
  return {
    place,
    tools,
    call,
    at,
    read: (name) => readFileSync(at(name), "utf8"),
    ...(await ownerAt(place)),
  };
}

const edit = (path, oldText, newText, more = {}) => ({ path, edits: [{ oldText, newText }], ...more });

test("every tool of the official server is mapped, and works with all its arguments", async () => {
  const { place, tools, call, read, settlements } = await start();
  const loaded = await loadPolicy(place.policy);
  const calls = {
    create_directory: { path: "d/e" },
    write_file: { path: "d/a.txt", content: "one é\r\ntwo\n" },
    edit_file: edit("d/a.txt", "two", "$& three", { dryRun: false }),
    move_file: { source: "d/a.txt", destination: "d/e/b.txt" },
    read_file: { path: "d/e/b.txt", head: 1, tail: 0 },
    read_text_file: { path: "d/e/b.txt", head: 0, tail: 1 },
    read_media_file: { path: "d/e/b.txt" },
    read_multiple_files: { paths: ["d/e/b.txt"] },
    list_directory: { path: "." },
    list_directory_with_sizes: { path: "d", sortBy: "size" },
    directory_tree: { path: "d", excludePatterns: ["x"] },
    search_files: { path: "d", pattern: "**/*.txt", excludePatterns: [] },
    get_file_info: { path: "d" },
    list_allowed_directories: {},
  };
  const keysOf = (object = {}) => Object.keys(object).sort();
  expect(tools.map(({ name }) => name).sort()).toEqual(keysOf(calls));
  for (const { name, inputSchema, annotations } of tools) {
    expect(keysOf(calls[name])).toEqual(keysOf(inputSchema.properties));
    expect(loaded.pass.includes(name)).toBe(annotations.readOnlyHint);
    expect(loaded.callFor(name, calls[name]).effect.type).toMatch(/^file\./);
  }
  for (const [name, args] of Object.entries(calls))
    expect((await call(name, args)).isError, name).toBeFalsy();
  expect(await settlements()).toEqual(Array(4).fill("verified"));
  expect(read("d/e/b.txt")).toBe("one é\n$& three\n");
});

test("edits are verified, replayed or failed by what is on disk", async () => {
  const { call, read, at } = await start();
  writeFileSync(at("a.py"), "def f():\n    if x:\n        go()\nend\n");
  expect(statusOf(await call("edit_file", edit("a.py", "go()", "no()", { dryRun: true })))).toBe("verified");
  expect(statusOf(await call("edit_file", edit("a.py", "if x:\n  go()", "if y:\n  stop()")))).toBe(
    "verified",
  );
  expect(read("a.py")).toContain("    if y:");

  const missing = await call("edit_file", edit("a.py", "absent", "x"));
  expect([statusOf(missing), missing.content[0].text]).toEqual([
    "failed",
    expect.stringContaining("exact match"),
  ]);
  expect(statusOf(await call("move_file", { source: "absent", destination: "b" }))).toBe("failed");

  await call("edit_file", edit("a.py", "end", "end!"));
  expect((await call("edit_file", edit("a.py", "end", "end!")))._meta["sprag/outcome"].replayed).toBe(true);
  expect(read("a.py")).toMatch(/end!\n$/);
  for (const content of ["A", "B", "A"])
    expect(statusOf(await call("write_file", { path: "c", content }))).toBe("verified");
});

test("a denied write stays blocked through other tools and other spellings of its path", async () => {
  const { call, at, read, answer } = await start(`  - { name: ask, effect: file.write, action: ask }`);
  mkdirSync(at("docs/sub"), { recursive: true });
  const path = at("docs/café.txt");
  writeFileSync(path, "original");
  writeFileSync(at("other.txt"), "other");
  symlinkSync(path, at("link.txt"));
  symlinkSync(at("docs"), at("alias"));
  expect(told(await call("write_file", { path, content: "new" })).status).toBe("pending");
  await answer("deny", { reason: "Leave it.", cover: "target" });

  const spellings = [
    path,
    `${at("docs/sub")}/../café.txt`,
    "docs/café.txt",
    "link.txt",
    "alias/café.txt",
    path.normalize("NFD"),
  ];
  for (const spelling of spellings) {
    for (const [name, args] of [
      ["write_file", { path: spelling, content: "other words" }],
      ["edit_file", edit(spelling, "original", "new")],
      ["move_file", { source: spelling, destination: "moved.txt" }],
      ["move_file", { source: "other.txt", destination: spelling }],
    ]) {
      expect(told(await call(name, args)), `${name} ${spelling}`).toMatchObject({
        blocked_by: "denial",
        next: "stop_and_ask",
      });
    }
  }
  expect(told(await call("move_file", { source: "docs", destination: "away" })).blocked_by).toBe("denial");
  expect(read("docs/café.txt")).toBe("original");
});

test("a read is checked against deny rules by the file that it reaches", async () => {
  const { call, at, settlements } = await start();
  writeFileSync(at(".env"), "SECRET");
  writeFileSync(at(" odd\u202fname "), "plain");
  symlinkSync(at(".env"), at("harmless"));
  symlinkSync(workplace("").folder, at("out"));
  expect(told(await call("read_text_file", { path: "harmless" })).blocked_by).toBe("no-env");
  expect(told(await call("read_multiple_files", { paths: ["log", "x/../.env"] })).blocked_by).toBe("no-env");
  expect(told(await call("write_file", { path: "out/new", content: "" })).message).toContain("leads outside");
  expect((await call("read_text_file", { path: " odd\u202fname " })).content[0].text).toBe("plain");
  expect(await settlements()).toEqual([]);
});

test("the server is given the path that was checked", async () => {
  const { call, at, read } = await start();
  mkdirSync(at("deep/er"), { recursive: true });
  symlinkSync(at("deep/er"), at("link"));
  writeFileSync(at("a.txt"), "top");
  // The kernel reaches deep/a.txt. Left to itself, the server would drop "link/.." and reach a.txt.
  expect(statusOf(await call("write_file", { path: "link/../a.txt", content: "deep" }))).toBe("verified");
  expect((await call("read_text_file", { path: "link/../a.txt" })).content[0].text).toBe("deep");
  expect(read("a.txt")).toBe("top");
});

test("a path that becomes a link while its call waits is not followed", async () => {
  const { call, at, answer } = await start("  - { name: ask, effect: file.write, action: ask }", {
    waitMs: 60_000,
  });
  let result: Promise<unknown>;
  await new Promise((onprogress) => {
    result = call("write_file", { path: "later/a.txt", content: "" }, { onprogress });
  });
  symlinkSync(at("own"), at("later"));
  await answer("approve");
  expect(told(await result)).toMatchObject({
    status: "failed",
    error: expect.stringContaining("somewhere else"),
  });
  expect(existsSync(at("own/a.txt"))).toBe(false);
});

test("the client's own file and its backups are out of reach", async () => {
  const files = [".mcp.json", ".sprag-backups/.mcp.json.1.bak"];
  const { call, read } = await start("", undefined, (folder) => {
    mkdirSync(join(folder, ".sprag-backups"));
    for (const name of [...files, "other.json"]) writeFileSync(join(folder, name), "{}");
  });
  for (const path of files) {
    expect(told(await call("read_text_file", { path })).blocked_by).toBe("own-files");
    expect(told(await call("write_file", { path, content: "" })).blocked_by).toBe("own-files");
    expect(told(await call("move_file", { source: path, destination: "x" })).blocked_by).toBe("own-files");
    expect(read(path)).toBe("{}");
  }
  expect((await call("read_text_file", { path: "other.json" })).content[0].text).toBe("{}");
});

test("the store, its key and the policy are out of reach, also in observe mode", async () => {
  const { call, at, read } = await start("mode: observe");
  symlinkSync(at("own/state"), at("alias"));
  writeFileSync(at("mine"), "default: allow");
  const policy = read("own/state/sprag.yaml");
  const refused = async (name, args) =>
    expect(told(await call(name, args)).message, JSON.stringify(args)).toContain("firewall's own");

  for (const name of ["yaml", "db", "db-wal", "db-shm", "db-journal", "db.key"]) {
    for (const path of [`own/state/sprag.${name}`, `alias/sprag.${name}`]) {
      await refused("read_text_file", { path });
      await refused("read_multiple_files", { paths: ["mine", path] });
      await refused("write_file", { path, content: "" });
      await refused("edit_file", edit(path, "a", "b", { dryRun: true }));
      await refused("create_directory", { path });
      await refused("move_file", { source: path, destination: "taken" });
      await refused("move_file", { source: "mine", destination: path });
    }
  }
  for (const source of ["own", "own/state", "alias"])
    await refused("move_file", { source, destination: "taken" });
  expect([read("own/state/sprag.yaml"), existsSync(at("taken"))]).toEqual([policy, false]);
  expect(statusOf(await call("write_file", { path: "own/state/notes", content: "" }))).toBe("verified");
});

test("no link, folder, move or diff takes a file out from under a rule", async () => {
  const { call, at, read } = await start(
    `  - { name: unseen, effect: file.read, when: 'target.exists(t, t.contains("/private/"))', action: deny }`,
  );
  for (const folder of ["app", "private", "plain"]) mkdirSync(at(folder));
  for (const file of ["dev", "private/café", "plain/a"]) writeFileSync(at(file), "SECRET");
  symlinkSync("../dev", at("app/.env"));
  symlinkSync("plain/a", at("link"));
  symlinkSync("../plain", at("private/linked"));
  writeFileSync(at("plain/é"), "SECRET");
  for (const [rule, name, args] of [
    ["no-env", "read_text_file", { path: "app/.env" }],
    ["no-env", "read_multiple_files", { paths: ["log", "app/.env"] }],
    ["no-env", "write_file", { path: "app/.env", content: "" }],
    ["no-env", "move_file", { source: "app", destination: "away" }],
    ["unseen", "read_text_file", { path: "private/linked/é".normalize("NFD") }],
    ["unseen", "move_file", { source: "private/café", destination: "away" }],
    ["unseen", "move_file", { source: "private", destination: "away" }],
    ["unseen", "edit_file", edit("private/café", "S", "s", { dryRun: true })],
  ])
    expect(told(await call(name, args)).blocked_by, JSON.stringify(args)).toBe(rule);
  expect(told(await call("move_file", { source: "link", destination: "away" })).message).toContain(
    "symbolic link",
  );
  expect([read("dev"), read("link"), existsSync(at("away"))]).toEqual(["SECRET", "SECRET", false]);
  expect(statusOf(await call("move_file", { source: "plain", destination: "private/plain" }))).toBe(
    "verified",
  );
});

test("a folder that gains a file while its move waits is not moved", async () => {
  const { call, at, answer } = await start("  - { name: ask, effect: file.move, action: ask }", {
    waitMs: 60_000,
  });
  mkdirSync(at("app"));
  let result: Promise<unknown>;
  await new Promise((onprogress) => {
    result = call("move_file", { source: "app", destination: "away" }, { onprogress });
  });
  writeFileSync(at("app/.env"), "SECRET");
  await answer("approve");
  expect(told(await result).status).toBe("failed");
  expect(existsSync(at("app/.env"))).toBe(true);
});
