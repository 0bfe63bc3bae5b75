// `sprag install --host`, and the program that it registers. The commands in the events are only text.
import { spawnSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "jsonc-parser";
import { expect, onTestFinished, test } from "vitest";
import { all, open, scratchFolder } from "../support/stores.js";
import { BIN } from "./command.js";

const HOSTS = [
  { host: "claude", file: ".claude/settings.local.json", before: "PreToolUse" },
  { host: "codex", file: ".codex/hooks.json", before: "PreToolUse" },
  { host: "gemini", file: ".gemini/settings.json", before: "BeforeTool" },
];

/** A project whose path a shell would misread unless it is quoted. */
function project(files = {}, bin = BIN) {
  const cwd = join(scratchFolder(), "ana's $HOME; app");
  for (const [name, text] of Object.entries({ "sprag.yaml": "default: deny", ...files })) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  const env = { PATH: process.env.PATH };
  let calls = 0;
  const read = (name) => readFileSync(join(cwd, name), "utf8");
  return {
    cwd,
    read,
    install: (...args) =>
      spawnSync(process.execPath, [bin, "install", ...args], { cwd, env, encoding: "utf8" }),
    /** Runs the registered command as an agent would, from elsewhere and with no PATH. */
    call({ file, before }) {
      const { command } = parse(read(file)).hooks[before].at(-1).hooks[0];
      const event = { hook_event_name: before, session_id: "s", tool_name: "Go", tool_input: { n: calls++ } };
      const input = JSON.stringify({ ...event, tool_use_id: crypto.randomUUID() });
      return spawnSync("/bin/sh", ["-c", command], { input, cwd: "/", env: {}, encoding: "utf8" });
    },
  };
}

/** A copy of the built command, for a test that changes it. */
function ownCopy() {
  const folder = mkdtempSync(`${dirname(BIN)}-copy-`);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync(dirname(BIN), folder, { recursive: true, filter: (path) => !/\.cache(\.\d+)?$/.test(path) });
  return { folder, bin: join(folder, "sprag.mjs") };
}

test.each(HOSTS)(
  "$host: the hook works from anywhere, the trial leaves no record, and --undo leaves no file",
  async (agent) => {
    const { cwd, install, call } = project();
    const installed = install("--host", agent.host);
    expect(installed).toMatchObject({
      status: 0,
      stderr: "",
      stdout: expect.stringContaining("The policy stops it."),
    });
    expect(await all((await open({ store: join(cwd, ".sprag/sprag.db") })).history())).toEqual([]);
    expect(call(agent)).toMatchObject({ status: 0, stdout: expect.stringMatching(/"deny".*blocked/) });
    expect(install("--host", agent.host).stdout).toContain("Nothing to change");
    expect(install("--host", agent.host, "--undo").status).toBe(0);
    expect(existsSync(join(cwd, agent.file))).toBe(false);
  },
);

const SETTINGS = `{
  // Ana's own.
  "model": "large",
  "hooks": {
    "Stop": [
      {
        "hooks": [
          {
            "type": "command",
            "command": "say done"
          }
        ]
      }
    ]
  }
}
`;

test.each([
  ["as it is", SETTINGS],
  ["with CRLF and a BOM", `\uFEFF${SETTINGS.replaceAll("\n", "\r\n")}`],
  ["with tabs", SETTINGS.replaceAll("  ", "\t")],
  ["with no hooks", '{\n    "model": "large"\n}'],
])("a user's file %s keeps its settings, and --undo gives its text back", (_, text) => {
  const { install, read } = project({ "mine.json": text });
  const flags = ["--host", "claude", "--config", "mine.json"];
  expect(install(...flags, "--dry-run").status).toBe(0);
  expect(read("mine.json")).toBe(text);
  install(...flags);
  const { model, hooks } = parse(read("mine.json"));
  expect([model, hooks.Stop.length]).toEqual(["large", text.includes("say done") ? 2 : 1]);
  expect(hooks.PreToolUse).toMatchObject([{ hooks: [{ onFailure: "block" }] }]);
  install(...flags, "--undo");
  expect(read("mine.json")).toBe(text);
});

test("a hook of Sprag's that was there is replaced, and its neighbour stays", () => {
  const byHand = { type: "command", command: "sprag hook --policy /srv/sprag.yaml --store /srv/sprag.db" };
  const lint = { type: "command", command: "lint hook --all" };
  const { file } = HOSTS[0];
  const { install, read } = project({
    [file]: JSON.stringify({ hooks: { PreToolUse: [{ hooks: [byHand, lint] }] } }),
  });
  install("--host", "claude");
  install("--host", "claude", "--ask", "host");
  expect(parse(read(file)).hooks.PreToolUse).toMatchObject([
    { hooks: [lint] },
    { hooks: [{ command: expect.stringContaining("--ask host") }] },
  ]);
});

test.each([
  [{ "sprag.yaml": "rulez: []" }, [], "rulez"],
  [{ ".sprag/sprag.db": "This is no database, whatever its name says." }, [], "The hook does not work"],
  [{ "s.json": "{ nope" }, [], "not valid JSON"],
  [{ "s.json": '{ "hooks": [] }' }, [], "a list for each event"],
  [{ "s.json": '{ "hooks": {}, "hooks": {} }' }, [], "appears twice"],
  [{ "s.json": '{ "hooksConfig": { "enabled": false } }' }, [], "turns hooks off"],
  [{}, ["--ask", "host"], "cannot have Gemini CLI prompt"],
])("with %j %j it writes nothing, and says why", (files, flags, why) => {
  const given = { "s.json": "{}", ...files };
  const { install, read } = project(given);
  expect(install("--host", "gemini", "--config", "s.json", ...flags)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(why),
  });
  expect(read("s.json")).toBe(given["s.json"]);
});

test.each(HOSTS)("$host: once Sprag is gone, the hook exits with 2, which stops the tool", (agent) => {
  const { folder, bin } = ownCopy();
  const { install, call } = project({ "sprag.yaml": "default: allow" }, bin);
  install("--host", agent.host);
  expect(call(agent)).toMatchObject({ status: 0, stdout: "{}\n" });
  rmSync(join(folder, "sprag-hook.cjs"));
  expect(call(agent)).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining("sprag-hook.cjs"),
  });
});

test("the code cache never serves an old policy, holds none of its text, and is made again if it is cut short", () => {
  const { folder, bin } = ownCopy();
  const policy = (action) => `rules: [{ name: a-rule-of-ana, effect: "*", action: ${action.padEnd(5)} }]`;
  const { cwd, install, call } = project({ "sprag.yaml": policy("allow") }, bin);
  install("--host", "codex");
  expect(call(HOSTS[1]).stdout).toBe("{}\n");
  const [cache, ...others] = readdirSync(folder).flatMap((name) =>
    name.includes(".cache") ? join(folder, name) : [],
  );
  expect([others, readFileSync(cache).includes("a-rule-of-ana")]).toEqual([[], false]);

  writeFileSync(join(cwd, "sprag.yaml"), policy("deny"));
  expect(call(HOSTS[1]).stdout).toContain("a-rule-of-ana");
  writeFileSync(cache, readFileSync(cache).subarray(0, 5000));
  expect(call(HOSTS[1]).stdout).toContain("a-rule-of-ana");
  expect(readFileSync(cache).length).toBeGreaterThan(5000);
});

/** The hooks of a project under Claude Code, by event. */
function claudeHooks(policy) {
  const { cwd, install, read } = project({ "sprag.yaml": policy });
  expect(install("--host", "claude").status).toBe(0);
  const { hooks } = parse(read(HOSTS[0].file));
  const send = (event, tool_name) => {
    const call = tool_name && { tool_name, tool_input: {}, tool_use_id: tool_name };
    const input = JSON.stringify({ hook_event_name: event, session_id: "s", ...call });
    return spawnSync("/bin/sh", ["-c", hooks[event][0].hooks[0].command], { input, encoding: "utf8" }).stdout;
  };
  return { cwd, send };
}

test("the end of a batch settles a claim that got no reply, and needs the policy only for that", () => {
  const { cwd, send } = claudeHooks("default: allow");
  writeFileSync(join(cwd, "sprag.yaml"), "rulez: []");
  expect(send("PostToolBatch")).toBe("{}\n");
  expect(send("Stop")).toContain("rulez");

  writeFileSync(join(cwd, "sprag.yaml"), "default: allow");
  expect([send("PreToolUse", "Go"), send("PostToolBatch")]).toEqual(["{}\n", "{}\n"]);
  const statuses = spawnSync(process.execPath, [BIN, "unresolved", "--json"], { cwd, encoding: "utf8" });
  expect(statuses.stdout).toMatch(/"status": ?"unknown"/);
});

test("the end of a batch says so if the ledger cannot be used", () => {
  const { cwd, send } = claudeHooks("default: allow");
  writeFileSync(join(cwd, ".sprag/sprag.db"), "This is no database, whatever its name says.");
  expect(send("PostToolBatch")).toContain("not a Sprag ledger");
});

test("git ignores the settings until --undo, and a hook that only mentions Sprag stays", () => {
  const [{ file }] = HOSTS;
  const own = { hooks: { Stop: [{ hooks: [{ type: "command", command: "echo sprag hook ran" }] }] } };
  const { cwd, install, read } = project({ [file]: JSON.stringify(own) });
  const git = (...args) => spawnSync("git", args, { cwd, env: { PATH: process.env.PATH }, encoding: "utf8" });
  git("init");
  const before = read(".git/info/exclude");
  expect(install("--host", "claude").stdout).toContain("git ignores it");
  expect(git("status", "--short").stdout).toBe("?? sprag.yaml\n");
  install("--host", "claude", "--undo");
  expect(read(".git/info/exclude")).toBe(before);
  expect(parse(read(file))).toEqual(own);
});
