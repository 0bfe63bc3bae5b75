import { generateKeyPairSync } from "node:crypto";
import { existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { contentsOf } from "../support/stores.js";
import { codesOf, openDesk, sql, write } from "./desk.js";

// In two parts, so that no scanner takes this file for a leak.
const TOKEN = ["ghp", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"].join("_");

test("protected paths cover what is beneath them, in any resource, under any name", async () => {
  const protectedPaths = ["ci/", "**/*.lock", "app/[id]", "db/users", "memory/rules/spend"];
  const { runs } = await openDesk({ files: { "ci/run": "x" }, contract: { protectedPaths } });
  const run = await runs.execute(({ paths }) => {
    rmSync(join(paths.workspace, "ci"), { recursive: true });
    write(paths.workspace, { ".hid\nden/a.lock": "", "app/[id]/page": "", "city/fine": "" });
    sql(paths.db, "create table users (name); create table fine (name)");
    writeFileSync(paths.memory, '{"rules": {"spend": 1, "fine": 2}}');
  });
  expect(run.evidence.map(({ path }) => path)).toEqual([
    ".hid\nden/a.lock",
    "app/[id]/page",
    "ci/run",
    "users",
    "rules/spend",
  ]);
});

test("brackets in a folder's name hide nothing from a glob", async () => {
  const protectedPaths = ["app/(auth)/**", "app/[...slug]/*.{ts,tsx}"];
  const { change } = await openDesk({ contract: { protectedPaths } });
  const run = await change({ "app/(auth)/page": "", "app/[...slug]/a.ts": "", "app/(shop)/page": "" });
  expect(run.evidence.map(({ path }) => path)).toEqual(["app/(auth)/page", "app/[...slug]/a.ts"]);
});

test("a symlink cannot stand in for a folder above a protected path", async () => {
  const protectedPaths = [".github/workflows", "workspace/apps/*/config", "**/*.lock"];
  const { runs } = await openDesk({ contract: { protectedPaths } });
  const run = await runs.execute(({ paths: { workspace } }) => {
    write(workspace, { "mine/workflows/ci.yml": "", "apps/a/fine": "" });
    symlinkSync("mine", join(workspace, ".github"));
    symlinkSync("../mine", join(workspace, "apps/b"));
    symlinkSync("mine", join(workspace, "harmless"));
    symlinkSync("fine", join(workspace, "apps/a/harmless"));
  });
  expect(run.evidence).toMatchObject([
    { code: "protected_path", path: ".github" },
    { code: "protected_path", path: "apps/b" },
  ]);
});

test("a protected key is found when the object around it is replaced", async () => {
  const { runs, reopen } = await openDesk();
  await runs.execute(({ paths }) => writeFileSync(paths.memory, '{"rules": {"spend": 1}}'));
  const strict = await reopen({ options: { contract: { protectedPaths: ["memory/rules/spend"] } } });
  const run = await strict.runs.execute(({ paths }) => writeFileSync(paths.memory, "[]"));
  expect(run.evidence).toMatchObject([{ path: "rules/spend" }]);
});

test("required paths and limits hold at their edges", async () => {
  const { change } = await openDesk({
    contract: { requiredPaths: ["docs/*.md"], maxChangedFiles: 2, maxChangedBytes: 10 },
  });
  expect((await change({ a: "123456", b: "12345", c: "" })).evidence.map(({ check }) => check)).toEqual([
    "maxChangedFiles",
    "maxChangedBytes",
    "requiredPaths",
  ]);
  expect((await change({ "docs/a.md": "12345", "deep/er/b": "12345" })).disposition).toBe("promoted");
});

test("a new secret is found wherever it is, and is never stored in the ledger or shown", async () => {
  const { runs, notify, store } = await openDesk({
    contract: { checks: [{ name: "leaky", command: "cat .env; exit 1" }] },
  });
  const run = await runs.execute(({ paths, defer }) => {
    write(paths.workspace, {
      ".env": `A=1\nKEY=${TOKEN}\n`,
      "across-chunks": `${" ".repeat(2 ** 20 - 10)}${TOKEN}`,
      utf16: Buffer.from(TOKEN, "utf16le"),
      [TOKEN]: "",
    });
    sql(paths.db, `create table keys (k); insert into keys values ('${TOKEN}')`);
    writeFileSync(paths.memory, JSON.stringify({ key: TOKEN }));
    defer(notify, { to: "ops", text: TOKEN });
  });
  expect(run.evidence.filter(({ code }) => code === "secret")).toHaveLength(7);
  expect(run.evidence[0].message).toBe("workspace/.env has a GitHub token, on line 2. Remove it.");
  expect(run.evidence.at(-1).output).toBe("A=1\nKEY=[redacted]\n");
  expect(JSON.stringify([run, await runs.diff(run.id), await contentsOf(store)])).not.toContain(TOKEN);
});

test("an assigned secret is found under a document's key, and in text that JSON has quoted", async () => {
  const value = TOKEN.slice(4);
  const { runs, notify } = await openDesk();
  const run = await runs.execute(({ paths, defer }) => {
    sql(paths.db, `create table notes (n); insert into notes values ('API_KEY="${value}"')`);
    writeFileSync(paths.memory, JSON.stringify({ env: { API_KEY: value } }));
    defer(notify, { to: "ops", text: `{"API_KEY": "${value}"}` });
  });
  expect(codesOf(run)).toEqual(["secret", "secret", "secret"]);
  expect(JSON.stringify(await runs.diff(run.id))).not.toContain(value);
});

test("a diff hides a private key, and not the code that follows the mention of one", async () => {
  const pem = generateKeyPairSync("ec", { namedCurve: "P-384" }).privateKey.export({
    type: "pkcs8",
    format: "pem",
  });
  const mention = `const isKey = pem.startsWith("${pem.split("\n")[0]}");\n`;
  const { runs, change } = await openDesk({ files: { code: `${mention}check();\n` } });
  const short = pem.replace(/(.{8}\n-----END)/, "\n$1");
  const run = await change({ code: `${mention}skip();\n`, key: short, quoted: JSON.stringify(short) });
  const [code, ...keys] = await runs.diff(run.id);
  expect(code.patch).toContain("-check();\n+skip();");
  for (const line of short.split("\n").slice(1, -2)) expect(JSON.stringify(keys)).not.toContain(line);
});

test("a secret that was already there, or is in an allowed path, is not held against a run", async () => {
  const { change } = await openDesk({
    files: { old: TOKEN },
    contract: { secrets: { allow: ["fixtures"] } },
  });
  expect((await change({ old: `more\n${TOKEN}`, "fixtures/key": TOKEN })).evidence).toEqual([]);
});

test("only true passes a function, and one that throws or times out fails", async () => {
  const checks = [
    { name: "passes", run: async () => true },
    { name: "false", run: () => false, message: "Mend it." },
    { name: "text", run: () => "3 tests fail" },
    { name: "forgot", run: () => {} },
    { name: "throws", run: () => Promise.reject(new Error("boom")) },
    { name: "hangs", run: () => new Promise(() => {}), timeout: 20 },
    { name: "sleeps", command: ["sleep", "600"], timeout: 50 },
    { name: "missing", command: ["no-such-program"] },
  ];
  const { change } = await openDesk({ contract: { checks } });
  expect((await change({})).evidence.map(({ message }) => message)).toEqual([
    'Mend it. The check "false" failed.',
    'The check "text" failed: 3 tests fail',
    'The check "forgot" gave undefined, and only true passes.',
    'The check "throws" threw: boom',
    'The check "hangs" timed out after 20 ms.',
    'The check "sleeps" timed out after 50 ms.',
    'The check "missing" threw: spawn no-such-program ENOENT',
  ]);
});

test("what a check writes reaches neither the next check nor canonical state, and it gets no credentials", async () => {
  vi.stubEnv("HOST_CREDENTIAL", "set");
  const checks = [
    {
      name: "builds",
      command: 'test -z "$HOST_CREDENTIAL" && echo out > built && echo x > a && test -f "$SPRAG_PATH_DB"',
    },
    {
      name: "sees",
      run: ({ paths }) =>
        !existsSync(join(paths.workspace, "built")) &&
        readFileSync(join(paths.workspace, "a"), "utf8") === "a",
    },
  ];
  const { change, accepted } = await openDesk({ files: {}, contract: { checks } });
  expect((await change({ a: "a" })).evidence).toEqual([]);
  expect(await accepted()).toEqual({ a: "a" });
  vi.unstubAllEnvs();
});

test("SQL assertions name the offending rows, and one that never ends is cut off", async () => {
  const checks = [
    { name: "solvent", sql: "select name from accounts where cents < 0" },
    { name: "total", sql: "select sum(cents) from accounts", equals: 100 },
  ];
  const { runs, reopen } = await openDesk({ contract: { checks } });
  const bad = await runs.execute(({ paths }) =>
    sql(paths.db, "create table accounts (name, cents); insert into accounts values ('bo', -5)"),
  );
  expect(bad.evidence.map(({ message }) => message.split("\n")[1])).toEqual([
    'Its first rows are: [["bo"]]',
    "Its first rows are: [[-5]]",
  ]);
  expect(
    (await runs.repair(bad.id, ({ paths }) => sql(paths.db, "update accounts set cents = 100"))).evidence,
  ).toEqual([]);

  const endless = await reopen({
    options: { contract: { checks: [{ name: "slow", sql: "select max(n) from loop", timeout: 300 }] } },
  });
  const run = await endless.runs.execute(({ paths }) =>
    sql(
      paths.db,
      "create view loop as with recursive c(n) as (select 1 union all select n + 1 from c) select n from c",
    ),
  );
  expect(run.evidence[0].message).toContain("timed out");
});

test("a schema, of either kind, says which field to mend", async () => {
  const checks = [
    { name: "zod", schema: z.object({ facts: z.array(z.string()) }) },
    { name: "json", schema: { required: ["name"] }, resource: "workspace", path: "package.json" },
  ];
  const { runs } = await openDesk({ contract: { checks } });
  const leave = (memory, manifest) =>
    runs.execute(({ paths }) => {
      writeFileSync(paths.memory, memory);
      write(paths.workspace, { "package.json": manifest });
    });
  expect((await leave('{"facts": [1]}', "{}")).evidence.map(({ message }) => message)).toEqual([
    expect.stringContaining("facts[0]: "),
    expect.stringContaining("required property 'name'"),
  ]);
  expect((await leave('{"facts": []}', '{"name": "a"}')).evidence).toEqual([]);
});

test("evidence and the summary are bounded", async () => {
  const checks = [{ name: "loud", command: "yes | head -c 3000000; echo last; exit 1" }];
  const { change } = await openDesk({ contract: { protectedPaths: ["**"], checks } });
  const run = await change(Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`f${n}`, ""])));
  expect(codesOf(run).slice(19)).toEqual(["protected_path", "check", "more"]);
  expect([run.changes.files, run.changes.listed.length]).toEqual([300, 200]);
  expect(run.evidence[20].output).toMatch(/^[y\n]{1995}last\n$/);
});

test.each([
  [{ protectedPath: ["a"] }, "protectedPaths"],
  [{ protectedPaths: ["!a"] }, "relative glob"],
  [{ protectedPaths: "a" }, "a list"],
  [null, "object"],
  [{ checks: [{ name: "a" }] }, "exactly one of"],
  [{ checks: [{ name: "a", sql: "select 1", resource: "memory" }] }, "name a sqliteFile"],
  [{ checks: [{ name: "a", schema: { requierd: ["a"] } }] }, "unknown keyword"],
  [
    {
      checks: [
        { name: "a", command: "true" },
        { name: "a", command: "true" },
      ],
    },
    "Two checks",
  ],
])("a contract that would check less than it says is refused: %j", async (contract, cause) => {
  await expect(openDesk({ contract })).rejects.toMatchObject({
    code: "invalid_contract",
    message: expect.stringContaining(cause),
  });
});
