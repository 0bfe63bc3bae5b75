// An owner's "no" about a file holds through every tool. The shell commands are only judged.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { expect, test } from "vitest";
import { FILESYSTEM, node, overStreams, told } from "../proxy/harness.js";
import { openProject, patchOf } from "./project.js";

/** Only the agent's own Edit asks, so that nothing but the denial can stop another tool. */
const askOfEdits = (policy) =>
  policy.replace(
    "rules:\n",
    `rules:\n  - { name: edits, effect: file.edit, when: tool == "Edit", action: ask }\n`,
  );

async function denyAnEdit() {
  const project = await openProject(askOfEdits);
  const edit = { file_path: "src/a.ts", old_string: "1", new_string: "2" };
  const { request } = await project.call("Edit", edit);
  expect(request.description).toBe(`Edit ${project.project}/src/a.ts`);
  await project.ana.deny(request.id, { digest: request.digest, reason: "Leave it as it is." });
  return { ...project, edit };
}

const DIFF = "--- a/src/a.ts\n+++ b/src/a.ts\n@@ -1 +1 @@\n-1\n+2\n";

test("after an owner denies an edit, no command or patch changes that file unasked", async () => {
  const { bash, call, edit } = await denyAnEdit();
  const detours = [
    "sed -i s/1/2/ src/a.ts",
    "echo 2 > src/a.ts",
    "cd src && cat >> a.ts <<EOF\n2\nEOF",
    "mv README.md src/a.ts",
    "mv src/a.ts b.ts",
    "mv src old",
    "rm -r src",
    "perl -pi -e s/1/2/ src/*.ts",
    "npx prettier --write src",
    `git apply <<'EOF'\n${DIFF}EOF`,
    `patch -p1 <<'EOF'\n${DIFF}EOF`,
    `apply_patch <<'EOF'\n${patchOf("Update File: src/a.ts")}\nEOF`,
  ];
  for (const command of detours) {
    expect((await bash(command)).by, command).toContain("near_miss");
    expect((await bash(command, { mission: "another" })).verdict, command).toBe("run");
  }
  expect((await call("apply_patch", { command: patchOf("Update File: src/a.ts") })).by).toEqual([
    "near_miss",
  ]);
  expect((await call("Write", { file_path: "src/a.ts", content: "2" })).by).toEqual(["near_miss"]);
  expect((await call("replace", { ...edit, instruction: "Say 2." })).by).toEqual(["denied"]);
});

test("the filesystem server cannot change it either, behind the proxy or under an agent's name for it", async () => {
  const { project, store, call } = await denyAnEdit();
  const client = new Client({ name: "agent", version: "1" });
  const place = { policy: join(project, "sprag.yaml"), store };
  await client.connect((await overStreams(place, node(FILESYSTEM, project))).transport);
  const path = join(project, "src/a.ts");
  for (const [name, args] of Object.entries({
    write_file: { path, content: "2" },
    edit_file: { path, edits: [{ oldText: "1", newText: "3" }] },
    move_file: { source: path, destination: join(project, "b.ts") },
  })) {
    expect(told(await client.callTool({ name, arguments: args })).status, name).toBe("pending");
    expect((await call(`mcp__fs__${name}`, args)).by, name).toEqual(["near_miss"]);
  }
  await client.callTool({ name: "write_file", arguments: { path: join(project, "c.ts"), content: "3" } });
  expect([path, join(project, "c.ts")].map((file) => readFileSync(file, "utf8"))).toEqual([
    "export const a = 1;\n",
    "3",
  ]);
});

test("code that cannot be read then waits, and everyday work goes on", async () => {
  const { bash, call } = await denyAnEdit();
  await call("Write", { file_path: "fix.py", content: "" });
  for (const command of [
    "python3 -c 'print(1)'",
    "python3 - <<EOF\npass\nEOF",
    "python3 fix.py",
    'eval "$X"',
  ])
    expect((await bash(command)).by, command).toContain("opaque");
  for (const command of ["git status", "npm test", "cat src/a.ts", "echo x > src/b.ts", "node dist/a.js"])
    expect((await bash(command)).verdict, command).toBe("run");
});

test("a denial of a command holds for the part that asked, and not for the rest", async () => {
  const { bash, call, ana } = await openProject();
  const { request } = await bash("npm test && echo x > ../other/data.txt");
  await ana.deny(request.id, { digest: request.digest, reason: "Not ours." });
  expect((await bash("cp README.md link/data.txt")).by).toEqual(["denied"]);
  expect((await call("Write", { file_path: "link/data.txt", content: "" })).by).toContain("near_miss");
  expect((await bash("npm test")).verdict).toBe("run");
});

test("an approval is for the command, whatever the agent says of it, and not for leaving the sandbox", async () => {
  const { call, ana } = await openProject();
  const command = "git stash drop";
  const { request } = await call("Bash", { command, description: "Tidy up" });
  await ana.approve(request.id, { digest: request.digest });
  expect((await call("Bash", { command, dangerouslyDisableSandbox: true })).verdict).toBe("ask");
  expect((await call("Bash", { command, description: "Other words" })).verdict).toBe("run");
  expect((await call("Bash", { command })).verdict).toBe("ask");
});
