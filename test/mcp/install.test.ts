import { execFile, execFileSync } from "node:child_process";
import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { planInstall } from "@sprag/mcp";
import fc from "fast-check";
import { parse } from "jsonc-parser";
import { generateSigningKey } from "sprag/receipts";
import { describe, expect, test } from "vitest";
import { BIN } from "../cli/command.js";
import { scratchFolder } from "../support/stores.js";
import { connectStdio, told } from "./clients.js";

const setup = {
  launcher: ["/bin/node", "/lib/sprag/dist/cli.js"],
  policy: "/p.yaml",
  storeFlag: "--store",
  store: "/s.db",
};
const proxy = (name) => [
  ...`/lib/sprag/dist/cli.js proxy --policy /p.yaml --store /s.db --server`.split(" "),
  name,
  "--",
];
const files = { command: "npx", args: ["-y", "files", "--key", "sk-arg"], env: { TOKEN: "sk-env" } };
const clean = JSON.stringify({ theme: "dark", mcpServers: { files, bare: { command: "bare" } } }, null, 2);

function config(contents) {
  const folder = scratchFolder();
  const path = join(folder, "client.json");
  writeFileSync(path, contents);
  const text = () => readFileSync(path, "utf8");
  async function change(options) {
    const plan = await planInstall(path, options);
    return { ...plan, backup: await plan.apply?.() };
  }
  return {
    folder,
    path,
    text,
    json: () => parse(text().replace("\uFEFF", ""), [], { allowTrailingComma: true }),
    install: (options = {}) => change({ setup, ...options }),
    undo: () => change({}),
  };
}

test.each([
  ["a clean file", clean],
  ["one line", JSON.stringify(JSON.parse(clean))],
  ["a byte order mark, CRLF and tabs", `\uFEFF${clean.replaceAll("  ", "\t").replaceAll("\n", "\r\n")}\r\n`],
  ["comments", `// mine\n${clean.replace('"-y",', '// quiet, please\n"-y", /* a, b */')}`],
  ["trailing commas", clean.replace('"sk-arg"', '"sk-arg",').replace('"bare"\n', '"bare",\n')],
])("wraps %s once, and undoes it to the byte", async (_, before) => {
  const file = config(before);
  const { backup } = await file.install();
  expect(file.json()).toEqual({
    theme: "dark",
    mcpServers: {
      files: { ...files, command: "/bin/node", args: [...proxy("files"), "npx", ...files.args] },
      bare: { command: "/bin/node", args: [...proxy("bare"), "bare"] },
    },
  });
  expect(readFileSync(backup, "utf8")).toBe(before);
  expect((await file.install()).apply).toBeUndefined();
  await file.undo();
  expect(file.text()).toBe(before);
  expect((await file.undo()).apply).toBeUndefined();
});

test("any command and arguments survive the round trip", async () => {
  const word = fc.oneof(fc.constantFrom("proxy", "--", "//", ",", "]"), fc.string({ unit: "binary" }));
  const file = config("");
  await fc.assert(
    fc.asyncProperty(word.filter(Boolean), fc.array(word), fc.nat(4), async (command, args, indent) => {
      const before = JSON.stringify({ mcpServers: { one: { args, command } } }, null, indent);
      writeFileSync(file.path, before);
      await file.install();
      expect(JSON.parse(file.text()).mcpServers.one.args).toEqual([...proxy("one"), command, ...args]);
      await file.undo();
      expect(file.text()).toBe(before);
    }),
    { seed: 6, numRuns: 40 },
  );
});

test("edits made since survive a new policy and an undo", async () => {
  const file = config(clean);
  await file.install();
  const edited = file.json();
  edited.mcpServers.files.args.splice(6, 0, "--wait", "5");
  edited.mcpServers.files.args.push("--fast");
  edited.mcpServers.later = { command: "later" };
  writeFileSync(file.path, JSON.stringify(edited, null, 4));

  await file.install({ setup: { ...setup, policy: "/new.yaml" }, only: ["files"] });
  expect(file.json().mcpServers.files.args.join(" ")).toBe(
    "/lib/sprag/dist/cli.js proxy --policy /new.yaml --store /s.db --wait 5 --server files -- npx -y files --key sk-arg --fast",
  );
  expect(file.json().mcpServers.bare.args).toContain("/p.yaml");
  await file.undo();
  expect(file.json().mcpServers).toEqual({
    files: { ...files, args: [...files.args, "--fast"] },
    bare: { command: "bare", args: [] },
    later: { command: "later" },
  });
});

test("names what it cannot wrap, and leaves a proxy that was set up by hand", async () => {
  const mcpServers = {
    remote: { type: "sse", url: "https://example.com/mcp" },
    line: { command: "npx -y files" },
    odd: { command: "x", args: [1] },
    empty: null,
    byHand: { command: "npx", args: ["sprag", "proxy", "--policy", "a", "--store", "b", "--", "x"] },
  };
  const file = config(JSON.stringify({ mcpServers }));
  const { servers, apply } = await file.install();
  expect(servers.map(({ why, governed }) => why ?? governed)).toEqual([
    expect.stringContaining("URL"),
    expect.stringContaining("whole command line"),
    expect.stringContaining("list of strings"),
    expect.stringContaining('no "command"'),
    true,
  ]);
  expect([apply, (await file.undo()).apply]).toEqual([undefined, undefined]);
});

test("finds servers kept under servers, and by project", async () => {
  const file = config(
    JSON.stringify({ servers: { files }, projects: { "/app": { mcpServers: { files } } } }),
  );
  expect((await file.install()).servers).toMatchObject([
    { did: "wrapped" },
    { did: "wrapped", project: "/app" },
  ]);
  // They may be two servers, so they share no approval.
  expect(file.json().servers.files.args.slice(0, 9)).toEqual(proxy("files"));
  expect(file.json().projects["/app"].mcpServers.files.args.slice(0, 9)).toEqual(proxy("files@/app"));
});

test("names a server that was wrapped without a name", async () => {
  const args = [...proxy("a").filter((word) => word !== "--server" && word !== "a"), "x"];
  const file = config(JSON.stringify({ mcpServers: { a: { command: "/bin/node", args } } }));
  expect((await file.install()).servers).toMatchObject([{ did: "updated" }]);
  expect(file.json().mcpServers.a.args).toEqual([...proxy("a"), "x"]);
});

test("writes through a link, keeps the mode, and leaves only a private backup", async () => {
  const file = config(clean);
  chmodSync(file.path, 0o664);
  const link = join(scratchFolder(), "link.json");
  symlinkSync(file.path, link);
  const backup = await (await planInstall(link, { setup })).apply();
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect(file.text()).toContain("proxy");
  expect([file.path, backup].map((path) => statSync(path).mode & 0o777)).toEqual([0o664, 0o600]);
  expect(readdirSync(dirname(backup)).sort()).toEqual([".gitignore", basename(backup)]);
});

test("git sees no backup of a file that it ignores", async () => {
  const file = config(clean);
  const git = (...args) => execFileSync("git", args, { cwd: file.folder, encoding: "utf8" });
  git("init", "--quiet");
  writeFileSync(join(file.folder, ".gitignore"), "client.json\n");
  await file.install();
  await file.undo();
  expect(git("status", "--porcelain", "--untracked-files=all")).toBe("?? .gitignore\n");
});

test("does not write over what the client saved meanwhile", async () => {
  const file = config(clean);
  const { apply } = await planInstall(file.path, { setup });
  writeFileSync(file.path, `${clean}\n`);
  await expect(apply()).rejects.toThrow("Another program changed");
  expect(file.text()).toBe(`${clean}\n`);
});

test.each([
  [
    "broken JSON",
    clean.replace('"sk-env"', "sk-env"),
    /client.json:13:18: This is not valid JSON \(\w+\)\.$/,
  ],
  ["an empty file", "", "not valid JSON"],
  ["a key given twice", '{"mcpServers":{"a":{"command":"x","command":"y"}}}', '"command" appears twice'],
  ["no servers", '{"mcpservers":{}}', "lists no servers"],
  ["UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le"), "Save it as UTF-8"],
])("refuses %s, and writes nothing", async (_, contents, message) => {
  const file = config(contents);
  await expect(file.install()).rejects.toThrow(message);
  expect(readdirSync(file.folder)).toEqual(["client.json"]);
});

describe("the command", { timeout: 60_000 }, () => {
  const install = ({ folder }, ...args) =>
    new Promise((resolve) => {
      const line = [BIN, "install", "--config", "client.json", ...args];
      execFile(process.execPath, line, { cwd: folder }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, output: stdout + stderr }),
      );
    });

  test("a dry run shows the change and no secret", async () => {
    const file = config(clean);
    writeFileSync(join(file.folder, "sprag.yaml"), "default: ask");
    writeFileSync(join(file.folder, "key"), JSON.stringify(generateSigningKey()));
    const store = ["--store", "postgres://me:sk-db@localhost/db", "--signing-key", "key"];
    const { code, output } = await install(file, "--dry-run", ...store);
    expect(output.replace(/postgres-\w+/, "postgres-ID")).toContain(
      `sprag.yaml --store-file ${file.folder}/.sprag/stores/postgres-ID.url --signing-key ${file.folder}/key --server files -- npx …`,
    );
    expect(output).not.toContain("sk-");
    expect([code, file.text()]).toEqual([0, clean]);
  });

  test("a policy with a mistake changes nothing", async () => {
    const file = config(clean);
    writeFileSync(join(file.folder, "sprag.yaml"), "default: maybe");
    expect(await install(file)).toMatchObject({ code: 2, output: expect.stringContaining("sprag.yaml:1") });
    expect(file.text()).toBe(clean);
  });

  test("what it writes governs a real server that is started from another folder", async () => {
    const work = scratchFolder();
    const server = join(import.meta.dirname, "../../node_modules/.bin/mcp-server-filesystem");
    const file = config(JSON.stringify({ mcpServers: { files: { command: server, args: [work] } } }));
    const rules = [{ name: "no-writes", effect: "mcp.write_file", action: "deny" }];
    writeFileSync(join(file.folder, "sprag.yaml"), JSON.stringify({ default: "allow", rules }));
    expect(await install(file)).toMatchObject({ code: 0 });

    const client = await connectStdio(1, { ...file.json().mcpServers.files, cwd: scratchFolder() });
    const write = { name: "write_file", arguments: { path: join(work, "a"), content: "a" } };
    expect(told(await client.callTool(write))).toMatchObject({ blocked_by: "no-writes" });
    await client.callTool({ name: "create_directory", arguments: { path: join(work, "made") } });
    expect(readdirSync(work)).toEqual(["made"]);
    expect(readdirSync(join(file.folder, ".sprag"))).toContain("sprag.db");
  });
});
