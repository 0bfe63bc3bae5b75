// `sprag install` with a real database, whose URL has its password.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectStdio, told } from "../mcp/clients.js";
import { all, freshStore, open, scratchFolder } from "../support/stores.js";
import { BIN } from "./command.js";

async function project() {
  const [cwd, ledger] = [scratchFolder(), await freshStore()];
  const { password } = new URL(ledger.store);
  writeFileSync(join(cwd, "sprag.yaml"), "presets: [{ coding: { project: . } }]\ndefault: allow");
  writeFileSync(join(cwd, "key"), JSON.stringify(ledger.signingKey));
  const read = (name) => readFileSync(join(cwd, name), "utf8");
  return {
    cwd,
    ledger,
    read,
    install(store, ...flags) {
      const words = [BIN, "install", "--store", store, "--signing-key", "key", ...flags];
      const options = { cwd, env: { PATH: process.env.PATH }, encoding: "utf8" };
      const { status, stdout, stderr } = spawnSync(process.execPath, words, options);
      expect(stdout + stderr).not.toContain(password);
      return status;
    },
    /** The files that have the password, each of which only its user can read, in a folder that git ignores. */
    holders() {
      const found = readdirSync(cwd, { recursive: true }).filter(
        (name) => statSync(join(cwd, name)).isFile() && read(name).includes(password),
      );
      for (const name of found) {
        expect(name).toMatch(/^\.sprag\/stores\/[^/]+$/);
        expect(statSync(join(cwd, name)).mode & 0o777).toBe(0o600);
        expect(read(".sprag/stores/.gitignore")).toBe("*\n");
      }
      return found.map((name) => join(cwd, name));
    },
  };
}

const blocksIn = async (ledger) =>
  (await all((await open(ledger)).history())).filter(({ type }) => type === "blocked");

test("a hook gets the URL from a private file, which no tool may read and no failed install replaces", async () => {
  const { cwd, ledger, read, install, holders } = await project();
  const flags = ["--host", "claude", "--config", "settings.json"];
  expect([install(ledger.store, ...flags, "--dry-run"), holders()]).toEqual([0, []]);
  expect(install(ledger.store, ...flags)).toBe(0);
  const [file] = holders();
  const mistyped = Object.assign(new URL(ledger.store), { password: "mistyped" }).href;
  expect([install(mistyped, ...flags), holders()]).toEqual([2, [file]]);

  const { command } = JSON.parse(read("settings.json")).hooks.PreToolUse[0].hooks[0];
  function answerTo(tool_input) {
    const event = { hook_event_name: "PreToolUse", session_id: "s", cwd, tool_name: "Bash", tool_input };
    const input = JSON.stringify({ ...event, tool_use_id: crypto.randomUUID() });
    const env = { SPRAG_STORE: join(cwd, "another.db") };
    return spawnSync("/bin/sh", ["-c", command], { input, cwd: "/", env, encoding: "utf8" }).stdout;
  }
  expect(answerTo({ command: `cat ${file}` })).toMatch(/"deny".*firewall's own/);
  expect(await blocksIn(ledger)).toHaveLength(1);

  writeFileSync(file, `\uFEFF${ledger.store}\r\n`);
  expect(answerTo({ command: "true" })).toBe("{}\n");
  writeFileSync(file, "");
  expect(answerTo({ command: "true" })).toMatch(/"deny".*must hold a postgres/);
});

test("a proxy gets it from such a file too, and its server's tools may not read that", async () => {
  const { cwd, ledger, read, install, holders } = await project();
  const server = join(import.meta.dirname, "../../node_modules/.bin/mcp-server-filesystem");
  const before = JSON.stringify({ mcpServers: { files: { command: server, args: [cwd] } } });
  writeFileSync(join(cwd, "client.json"), before);
  const flags = ["--config", "client.json", "--no-list"];
  expect([install(ledger.store, ...flags, "--dry-run"), holders()]).toEqual([0, []]);
  expect(install(ledger.store, ...flags)).toBe(0);
  const [path] = holders();

  const { files } = JSON.parse(read("client.json")).mcpServers;
  const client = await connectStdio(1, { ...files, cwd: scratchFolder() });
  const result = await client.callTool({ name: "read_text_file", arguments: { path } });
  expect(told(result)).toMatchObject({ blocked_by: "own-files" });
  expect(await blocksIn(ledger)).toHaveLength(1);
  expect([install(ledger.store, ...flags, "--undo"), read("client.json")]).toEqual([0, before]);
});
