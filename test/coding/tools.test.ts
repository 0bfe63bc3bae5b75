// The agents' own tools, and the limits of what is read. Every command here is text to judge.
import { begin, finish } from "sprag/host";
import { expect, test } from "vitest";
import { openProject, patchOf, writeFiles } from "./project.js";

const edit = { old_string: "a", new_string: "b" };
const READERS = [
  ["Read", (file_path) => ({ file_path })],
  ["Grep", (path) => ({ path, pattern: "." })],
  ["view_image", (path) => ({ path })],
  ["read_file", (file_path) => ({ file_path })],
  ["read_many_files", (path) => ({ include: [path] })],
  ["mcp__fs__read_text_file", (path) => ({ path })],
  ["Monitor", (path) => ({ command: `tail -f ${path}` })],
];
const WRITERS = [
  ["Write", (file_path) => ({ file_path, content: "" })],
  ["Edit", (file_path) => ({ file_path, ...edit })],
  ["MultiEdit", (file_path) => ({ file_path, edits: [edit] })],
  ["NotebookEdit", (notebook_path) => ({ notebook_path, new_source: "" })],
  ["apply_patch", (path) => ({ command: patchOf(`Add File: ${path}`) })],
  ["apply_patch", (path) => ({ command: patchOf(`Delete File: ${path}`) })],
  ["apply_patch", (path) => ({ command: patchOf("Update File: list.txt", `Move to: ${path}`) })],
  ["write_file", (file_path) => ({ file_path, content: "" })],
  ["replace", (file_path) => ({ file_path, ...edit })],
  ["run_shell_command", (path) => ({ command: `touch ../${path}`, dir_path: "src" })],
  ["mcp__fs__write_file", (path) => ({ path, content: "" })],
];

async function verdictsOf(tools, paths, edit?) {
  const { call } = await openProject(edit);
  const verdicts = [];
  for (const [index, [tool, argsFor]] of tools.entries()) {
    const row = [tool];
    for (const path of paths) {
      const { verdict, by } = await call(tool, argsFor(path), { mission: `${index} ${path}` });
      row.push(by[0] ?? verdict);
    }
    verdicts.push(row);
  }
  return verdicts;
}

const each = (tools, ...verdicts) => tools.map(([tool]) => [tool, ...verdicts]);

test("every tool that reads meets the same rules", async () => {
  expect(await verdictsOf(READERS, ["README.md", ".env", "sprag.yaml"])).toEqual(
    each(READERS, "run", "secrets", "run"),
  );
});

test("every tool that writes meets the same rules", async () => {
  expect(await verdictsOf(WRITERS, ["README.md", ".env", "link/data.txt"])).toEqual(
    each(WRITERS, "run", "secrets", "outside-the-project"),
  );
});

test.each(["default: allow", "mode: observe"])("no tool reaches Sprag's own files under %s", async (line) => {
  const policy = () => `presets: [{ coding: {} }]\n${line}`;
  const kept = [".sprag/sprag.db", ".sprag/sprag.db.key"];
  const settings = [
    "sprag.yaml",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".gemini/settings.json",
  ];
  expect(await verdictsOf(READERS, kept, policy)).toEqual(each(READERS, "own-files", "own-files"));
  expect(await verdictsOf(WRITERS, [kept[0], ...settings], policy)).toEqual(
    each(WRITERS, ...Array(5).fill("own-files")),
  );
});

test("git may not sweep away hook settings that are neither tracked nor ignored", async () => {
  const { project, bash } = await openProject();
  writeFiles(project, { ".codex/hooks.json": "{}" });
  for (const command of ["git stash -u", "git clean -fd"])
    expect((await bash(command)).by).toEqual(["own-files"]);
  expect((await bash("git clean -fd src")).by).toEqual(["discarding-work"]);
  writeFiles(project, { ".gitignore": ".codex/\n" });
  expect((await bash("git stash -u")).verdict).toBe("run");
});

test("without the preset, a tool is refused by the names in its arguments", async () => {
  const { bash, call } = await openProject(() => "default: allow");
  for (const command of ["npx sprag approve req_1", "rm sprag.yaml", "cat .sprag/sprag.db.key"])
    expect((await bash(command)).by, command).toEqual(["own-files"]);
  expect((await call("Write", { file_path: ".claude/settings.json" })).by).toEqual(["own-files"]);
  expect((await bash("npx sprag test")).verdict).toBe("run");
});

test("a command that ended with an error holds up neither itself nor its files", async () => {
  const { firewall, loaded, bash, call } = await openProject();
  const command = "npm test > out.log";
  const { handoff } = await begin(firewall, loaded.callFor("Bash", { command }, {}));
  await finish(firewall, handoff, { error: "Exit code 1" }, { classify: () => "ended" });
  expect((await bash(command)).verdict).toBe("run");
  expect((await call("Write", { file_path: "out.log", content: "" })).verdict).toBe("run");
});

test("inline code that names an owner's command is refused", async () => {
  const { bash } = await openProject();
  expect((await bash(`python3 -c 'run(["sprag", "approve", "req_1"])'`)).by).toEqual(["own-files"]);
});

test("a policy adds to what is known of programs", async () => {
  const programs =
    "programs: { shipit: { commands: { live: { effect: infra.change } }, options: { write: --log } } }";
  const { bash } = await openProject((policy) => policy.replace("project: .,", `project: ., ${programs},`));
  expect((await bash("shipit --log out.txt status")).verdict).toBe("run");
  expect((await bash("sudo shipit live")).by).toEqual(["infrastructure"]);
  expect((await bash("shipit --log ../other/x status")).by).toEqual(["outside-the-project"]);
});

test.each([
  ["too long", `echo ${"x".repeat(300_000)}`],
  ["nested too deeply", `${"echo $(".repeat(5000)}x${")".repeat(5000)}`],
  ["nested in too many groups", `${"( ".repeat(50_000)}x${" )".repeat(50_000)}`],
  ["nested in too many defaults", `echo ${"${a:-".repeat(300)}x${"}".repeat(300)}`],
  ["nested in too many sums", `echo $((${"(".repeat(300)}1${")".repeat(300)}))`],
  ["of too many steps", "true;".repeat(20_000)],
  ["of too many words", `echo ${"{a,b}".repeat(40)}`],
  ["doubled too often", `a=xx; ${"a=$a$a; ".repeat(60)}`],
  ["recursive", "f() { f; f; }; f"],
])("a command that is %s is opaque, and hides no force-push", async (_, command) => {
  const { bash } = await openProject();
  expect((await bash(command)).by).toEqual(["unknown-path"]);
  expect((await bash(`${command}\ngit push -f`, { mission: "after" })).verdict).toBe("ask");
  expect((await bash(`git push -f\n${command}`, { mission: "before" })).verdict).not.toBe("run");
  await bash("cat .env", { mission: "refused" });
  expect((await bash(command, { mission: "refused" })).by).toContain("opaque");
});

test("a command that is not Bash is opaque", async () => {
  const { bash } = await openProject();
  await bash("cat .env");
  expect((await bash("echo 'unclosed")).by).toEqual(["opaque"]);
});

test("a secret is seen behind any number of other reads", async () => {
  const { bash, project } = await openProject();
  writeFiles(project, Object.fromEntries(Array.from({ length: 450 }, (_, n) => [`src/${n}.ts`, ""])));
  expect((await bash("cat src/*.ts")).verdict).toBe("run");
  expect((await bash("cat src/*.ts .env")).by).toEqual(["secrets"]);
  expect((await bash("cat src/*.ts ~/.ssh/id_ed25519")).by).toEqual(["secrets"]);
});

test("a branch that is reset by force asks, unless it is new or stays where it is", async () => {
  const { bash, project } = await openProject();
  writeFiles(project, {
    ".git/HEAD": "ref: refs/heads/here\n",
    ".git/refs/heads/here": "1",
    ".git/refs/heads/loose": "2",
    ".git/packed-refs": "3 refs/heads/packed\n",
    ".git/worktrees/w/commondir": "../..\n",
    "w/.git": "gitdir: ../.git/worktrees/w\n",
  });
  for (const reset of ["checkout -B", "switch -C", "branch -f", "branch -M", "branch -C", "-C w switch -C"]) {
    for (const name of ["loose", "packed", '"$NAME"'])
      expect((await bash(`git ${reset} ${name}`)).by, `${reset} ${name}`).toEqual(["discarding-work"]);
    expect((await bash(`git ${reset} fresh`)).verdict, reset).toBe("run");
  }
  expect((await bash("git branch -M here")).verdict).toBe("run");
  expect((await bash("git checkout -B here loose")).verdict).toBe("ask");
});

test("a comment or an exception in a .gitignore ignores nothing", async () => {
  const { bash, project } = await openProject();
  const verdictWith = async (list) => {
    writeFiles(project, { ".gitignore": list, ".claude/settings.local.json": "{}" });
    return (await bash("git clean -fd")).verdict;
  };
  expect(await verdictWith(".claude/*\r\n")).toBe("ask");
  expect(await verdictWith("# Keep .claude in git\n")).toBe("block");
  expect(await verdictWith(".claude/*\n!.claude/settings.local.json\n")).toBe("block");
});

test("a search of a folder shows no line of a key or of a database's URL", async () => {
  const { project, call, bash } = await openProject(
    () => "presets: [{ coding: {} }]\ndefault: allow\nkeepOut: [keys/host.jwk]",
  );
  writeFiles(project, {
    ".sprag/stores/postgres-1.url": "postgres://me:hunter2@db/app\n",
    "keys/host.jwk": '{"kty":"OKP"}',
  });
  for (const command of [
    "cat .sprag/stores/postgres-1.url",
    "echo postgres://other > .sprag/stores/postgres-1.url",
    "grep -r postgres .sprag",
    "cd .sprag && grep -r postgres",
    "rg postgres .sprag",
    "grep -r kty .sprag",
    "rg kty keys",
    "rg kty",
  ])
    expect((await bash(command)).by, command).toEqual(["own-files"]);
  expect((await call("Grep", { pattern: "postgres", path: ".sprag" })).by).toEqual(["own-files"]);
  for (const command of ["rg postgres", "rg Hello", "grep -r Hello ."])
    expect((await bash(command)).verdict, command).toBe("run");
});
