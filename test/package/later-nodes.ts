// Installs a packed tarball with no install scripts on Node 22 and 24, and runs the README's sample there. It needs
// the npm registry and micromamba, so it is run by .ci/run:  npm pack && npx tsx test/package/later-nodes.ts sprag-*.tgz
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after, test } from "node:test";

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

for (const major of [22, 24]) {
  test(`on Node ${major}, the README's sample runs with no compiler and no install script`, { skip }, () => {
    const [prefix, cwd] = [join(scratch, `node-${major}`), join(scratch, `project-${major}`)];
    const env = { ...process.env, PATH: `${join(prefix, "bin")}${delimiter}${process.env.PATH}` };
    function run(command, ...args) {
      const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, env, encoding: "utf8" });
      assert.equal(status, 0, `${command} ${args.join(" ")}\n${error ?? ""}${stdout}${stderr}`);
      return stdout;
    }
    mkdirSync(cwd);
    writeFileSync(join(cwd, "package.json"), '{ "private": true }');
    writeFileSync(join(cwd, "refund.mjs"), sample);
    run("micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", `nodejs=${major}`);
    assert.match(run("node", "--version"), new RegExp(`^v${major}\\.`));
    run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", resolve(tarball), "zod");
    assert.match(expected, /verified/);
    assert.equal(run("node", "refund.mjs"), expected);

    // The same folder under Node 20 has a binary that would crash it.
    if (!process.versions.node.startsWith("20.")) return;
    const { status, stderr } = spawnSync(process.execPath, ["refund.mjs"], { cwd, encoding: "utf8" });
    assert.equal(status, 1);
    assert.match(stderr, /needs a later Node.*npm install better-sqlite3@12/);
  });
}
