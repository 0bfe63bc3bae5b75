import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { failure, spragWith } from "../cli/command.js";
import { scratchFolder } from "../support/stores.js";
import { openProject } from "./project.js";

test("init writes a starter policy that is valid and passes its own tests", async () => {
  const cwd = scratchFolder();
  const sprag = spragWith({ cwd });
  expect((await sprag("init", "--preset", "coding")).stdout).toContain("sprag install --host");
  expect(readFileSync(join(cwd, "sprag.yaml"), "utf8")).toContain("no-force-push");
  for (const command of ["check", "test"])
    expect(await sprag(command, "sprag.yaml")).toMatchObject({ code: 0, stderr: "" });
});

test("init points an editor to the schema only where the project has it", async () => {
  const cwd = scratchFolder();
  async function written(file) {
    await spragWith({ cwd })("init", file);
    return readFileSync(join(cwd, file), "utf8");
  }
  expect(await written("global.yaml")).not.toContain("$schema");
  mkdirSync(join(cwd, "node_modules/sprag/dist"), { recursive: true });
  writeFileSync(join(cwd, "node_modules/sprag/dist/policy.schema.json"), "{}");
  expect(await written("local.yaml")).toMatch(/^# yaml-language-server: \$schema=\.\/node_modules/);
});

test("explain shows what a command amounts to, and what the policy says", async () => {
  const { project } = await openProject();
  const explain = (...args) => spragWith({ cwd: project })("explain", ...args);
  const { stdout } = await explain("--command", "cd src && rm a.ts && git stash drop");
  expect(stdout).toContain(`${project}/src/a.ts`);
  expect(stdout).toMatch(/ask: .*\n {2}discarding-work: /);
  expect(JSON.parse((await explain("--command", "cat .env", "--json")).stdout)).toMatchObject({
    verdict: "block",
    parts: [{ type: "file.read", targets: [`${project}/.env`] }],
  });
  expect(await explain()).toEqual(failure(2, "either an id or --command"));
});

test("acknowledge ends what a block has caused, and leaves the rule", async () => {
  const { project, bash } = await openProject();
  const mission = { mission: "m" };
  await bash("cat .env", mission);
  expect((await bash("node -e 1", mission)).by).toEqual(["opaque"]);
  expect(await spragWith({ cwd: project })("acknowledge", "m", "--as", "ana")).toMatchObject({ code: 0 });
  expect((await bash("node -e 2", mission)).verdict).toBe("run");
  expect((await bash("cat .env", mission)).by).toEqual(["secrets"]);
  expect((await bash("node -e 3", mission)).by).toEqual(["opaque"]);
  expect((await spragWith({ cwd: project })("backtest", "sprag.yaml")).stdout).not.toContain("->");
});
