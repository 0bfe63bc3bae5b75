// Installs a packed tarball with no install scripts on Node 22 and 24, and runs the README's sample there, and a
// program on the latest frameworks. It needs the npm registry and micromamba, so it is run by .ci/run:
//   npm pack && npx tsx test/package/later-nodes.ts sprag-*.tgz
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

const tarball = process.argv[2];
assert(tarball, "Name the tarball that npm pack made.");

const skip =
  spawnSync("micromamba", ["--version"]).status !== 0 &&
  !process.env.CI &&
  "micromamba is not installed, and it is how this check gets other versions of Node.";
const [, sample] = /^```ts\n(.*?)^```/ms.exec(
  readFileSync(new URL("../../README.md", import.meta.url), "utf8"),
);
const expected = [...sample.matchAll(/\/\/ → (.*)/g)].map(([, line]) => `${line}\n`).join("");
const scratch = mkdtempSync(join(tmpdir(), "sprag-nodes-"));
after(() => rmSync(scratch, { recursive: true, force: true }));

/** A new, empty project, and the means to run a command in it on one version of Node. */
function projectOn(major, name) {
  const [prefix, cwd] = [join(scratch, `node-${major}`), join(scratch, `${name}-${major}`)];
  const env = { ...process.env, PATH: `${join(prefix, "bin")}${delimiter}${process.env.PATH}` };
  function run(command, ...args) {
    const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, env, encoding: "utf8" });
    assert.equal(status, 0, `${command} ${args.join(" ")}\n${error ?? ""}${stdout}${stderr}`);
    return stdout;
  }
  mkdirSync(cwd);
  writeFileSync(join(cwd, "package.json"), '{ "private": true }');
  if (!existsSync(prefix))
    run("micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", `nodejs=${major}`);
  assert.match(run("node", "--version"), new RegExp(`^v${major}\\.`));
  const install = (...names) =>
    run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", ...names);
  return { cwd, run, install };
}

// The latest AI SDK needs Node 22.
test("it installs beside the latest frameworks with no override, type-checks and runs there", {
  skip,
}, () => {
  const { cwd, run, install } = projectOn(22, "frameworks");
  const frameworks = ["ai", "@openai/agents", "@langchain/langgraph", "@langchain/core", "@a2a-js/sdk"];
  install(resolve(tarball), "zod", "@types/node@22", ...frameworks.map((name) => `${name}@latest`));
  copyFileSync(new URL("frameworks.ts.txt", import.meta.url), join(cwd, "main.mts"));
  const compilerOptions = {
    strict: true,
    module: "nodenext",
    target: "es2022",
    skipLibCheck: true,
    types: ["node"],
  };
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  run(fileURLToPath(new URL("../../node_modules/.bin/tsc", import.meta.url)));
  assert.equal(run("node", "main.mjs"), "ai: 2031 for acme\nagents: failed prod\nlanggraph: voucher\n");
});

for (const major of [22, 24]) {
  test(`on Node ${major}, the README's sample runs with no compiler and no install script`, { skip }, () => {
    const { cwd, run, install } = projectOn(major, "readme");
    writeFileSync(join(cwd, "refund.mjs"), sample);
    install(resolve(tarball), "zod");
    assert.match(expected, /verified/);
    assert.equal(run("node", "refund.mjs"), expected);

    // The same folder under Node 20 has a binary that would crash it.
    if (!process.versions.node.startsWith("20.")) return;
    const { status, stderr } = spawnSync(process.execPath, ["refund.mjs"], { cwd, encoding: "utf8" });
    assert.equal(status, 1);
    assert.match(stderr, /needs a later Node.*npm install better-sqlite3@12/);
  });
}
