// Installs a packed tarball in an empty folder, and uses it there as a user would. It needs the npm registry,
// so it is run by .ci/run and not by `npm test`:  npm pack && npx tsx test/package/check.ts sprag-*.tgz
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";

const tarball = process.argv[2];
assert(tarball, "Name the tarball that npm pack made.");

const inCheckout = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const manifest = JSON.parse(readFileSync(inCheckout("package.json"), "utf8"));
/** The subpaths whose types need no optional peer. */
const entryPoints = [
  "",
  "/effects",
  "/kernel",
  "/ledger",
  "/verifier",
  "/receipts",
  "/policy",
  "/runs",
  "/console",
  "/webhooks",
  "/testing",
].map((path) => `sprag${path}`);
const project = mkdtempSync(join(tmpdir(), "sprag-package-"));

function run(command, args, folder = ".") {
  const cwd = join(project, folder);
  mkdirSync(cwd, { recursive: true });
  const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, encoding: "utf8" });
  assert.equal(status, 0, `${command} ${args.join(" ")}\n${error ?? ""}${stdout}${stderr}`);
  return stdout;
}

const write = (name, ...lines) => writeFileSync(join(project, name), lines.join("\n"));
const node = (source, folder?) => run(process.execPath, ["--input-type=module", "-e", source], folder);

const SHOP = `
type RefundArgs = { orderId: string; cents: number };
const refunds: number[] = [];
const shop = {
  order: async (_id: string) => ({ paid: true, refundedCents: refunds.reduce((sum, cents) => sum + cents, 0) }),
  refund: async (params: { order: string; cents: number }, _key: string) => ({ id: refunds.push(params.cents) }),
};`;
const REPORT = "console.log(JSON.stringify({ first: outcome.status, second: done.status, refunds }));";

before(() => {
  write("package.json", '{ "private": true }');
  run("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", resolve(tarball), "zod@4"]);
  // Node 20 gets version 12, and compiling its addon again would take minutes.
  const addon = "node_modules/better-sqlite3/build/Release/better_sqlite3.node";
  if (process.versions.node.startsWith("20.")) cpSync(inCheckout(addon), join(project, addon));

  const sample = readFileSync(inCheckout("test/package/sample.ts.txt"), "utf8").split("\n");
  const imports = sample.filter((line) => line.startsWith("import "));
  const body = [SHOP, ...sample.filter((line) => !imports.includes(line)), REPORT];
  write("sample.mts", ...imports, ...body);
  write("sample.cts", ...imports, "void (async () => {", ...body, "})();");
  write("entries.mts", ...entryPoints.map((name, index) => `export * as entry${index} from "${name}";`));
  const compilerOptions = {
    strict: true,
    module: "nodenext",
    target: "es2022",
    skipLibCheck: false,
    types: [],
  };
  write("tsconfig.json", JSON.stringify({ compilerOptions }));
  run(inCheckout("node_modules/.bin/tsc"), ["--noCheck"]);
});

after(() => rmSync(project, { recursive: true, force: true }));

test("the sample and the entry points type-check, with no @types package installed", () => {
  assert(!readdirSync(join(project, "node_modules")).includes("@types"));
  write(
    "misuse.mts",
    'import { openFirewall } from "sprag";',
    "// @ts-expect-error This fails to fail if the declarations have decayed to any.",
    "await openFirewall({ store: 7 });",
  );
  run(inCheckout("node_modules/.bin/tsc"), ["--noEmit"]);
});

for (const [loader, file] of [
  ["import", "sample.mjs"],
  ["require", "sample.cjs"],
]) {
  test(`the sample refunds once under ${loader}`, () => {
    assert.match(readFileSync(join(project, file), "utf8"), new RegExp(`${loader}.*"sprag"`));
    const report = JSON.parse(run(process.execPath, [join(project, file)], loader));
    assert.deepEqual(report, { first: "pending", second: "verified", refunds: [9000] });
  });
}

test("every subpath throws the one SpragError class", () => {
  node(`
    import assert from "node:assert/strict";
    import { createRequire } from "node:module";
    import { SpragError } from "sprag";
    import { defineEffect } from "sprag/effects";
    import { admit } from "sprag/kernel";
    import { openLedger } from "sprag/ledger";
    import { loadPolicy } from "sprag/policy";
    import { verifyReceipt } from "sprag/receipts";
    import { manualClock } from "sprag/testing";
    import { notifier } from "sprag/webhooks";
    const misuses = [
      () => manualClock("noon"),
      () => notifier({}, {}),
      () => defineEffect({}),
      () => admit({}),
      () => openLedger(""),
      () => loadPolicy("missing.yaml"),
      () => verifyReceipt("x", { keys: { keys: [] } }),
    ];
    for (const misuse of misuses) await assert.rejects(async () => misuse(), SpragError, String(misuse));
    assert.equal(createRequire(import.meta.url)("sprag").SpragError, SpragError);
  `);
});

/** Every specifier that importing `entry` asks for, directly or not. */
function importsOf(entry) {
  write(
    "hooks.mjs",
    'import { writeSync } from "node:fs";',
    "export const resolve = (specifier, context, next) => (writeSync(1, specifier + ' '), next(specifier, context));",
  );
  return node(`
    import { register } from "node:module";
    register("./hooks.mjs", import.meta.url);
    await import("${entry}");
  `).split(" ");
}

test("importing sprag loads none of the policy package, pg and OpenTelemetry", () => {
  const [main, policy] = [importsOf("sprag"), importsOf("sprag/policy")];
  for (const name of ["yaml", "@marcbachmann/cel-js", "re2js"]) {
    assert(policy.includes(name), `sprag/policy no longer imports ${name}, so this test cannot see it.`);
    assert(!main.includes(name), `sprag imports ${name}.`);
  }
  assert(importsOf("sprag/otel").includes("@opentelemetry/api"));
  assert(!main.includes("@opentelemetry/api"));
  assert(!main.includes("pg"));
  assert(!readdirSync(join(project, "node_modules")).includes("pg"));
});

test("no entry point loads SQLite until a store is opened", () => {
  node(`
    import assert from "node:assert/strict";
    import { createRequire } from "node:module";
    const isLoaded = () => Object.keys(createRequire(import.meta.url).cache).some((path) => path.includes("better-sqlite3"));
    for (const entry of ${JSON.stringify(entryPoints)}) await import(entry);
    assert(!isLoaded());
    await (await import("sprag/ledger")).openLedger(":memory:");
    assert(isLoaded());
  `);
});

test("every subpath loads, unless it is an adapter whose framework is not installed", () => {
  const subpaths = Object.keys(manifest.exports).filter((path) => manifest.exports[path].types);
  const faults = JSON.parse(
    node(`
      const faults = {};
      for (const path of ${JSON.stringify(subpaths)})
        await import("sprag" + path.slice(1)).catch((error) => (faults[path] = error.message));
      console.log(JSON.stringify(faults));
    `),
  );
  for (const [path, message] of Object.entries(faults)) {
    const [, missing] = /^Cannot find package '(.+?)'/.exec(message) ?? [];
    assert(
      missing in manifest.peerDependencies && !entryPoints.includes(`sprag${path.slice(1)}`),
      `${path}: ${message}`,
    );
  }
});

test("the console and the offline verifier ship their pages", () => {
  node(`
    import assert from "node:assert/strict";
    import { readFileSync } from "node:fs";
    import { openFirewall } from "sprag";
    import { consoleHandler } from "sprag/console";
    const handle = consoleHandler(await openFirewall({ store: ":memory:" }), { authenticate() {} });
    const page = await handle(new Request("http://localhost/"));
    assert.equal(page.status, 200);
    assert.match(await page.text(), /<title>Sprag console/);
    assert.match(readFileSync(new URL(import.meta.resolve("sprag/verify.html")), "utf8"), /<title>Sprag verifier/);
  `);
});

test("the policy's JSON Schema is published", () => {
  const schema = JSON.parse(
    run(process.execPath, ["-p", 'JSON.stringify(require("sprag/policy.schema.json"))']),
  );
  assert(schema.properties.rules);
});

test("the quick start's tool is under 20 lines of plain JavaScript, and works as the page says", () => {
  const [, code] = /^```ts\n(.*?)^```/ms.exec(readFileSync(inCheckout("docs/quick-start.md"), "utf8"));
  assert(code.trimEnd().split("\n").length < 20);
  const sprag = (...args) => run(join(project, "node_modules/.bin/sprag"), args, "quick-start");
  const save = (source = code) => node(source, "quick-start");
  function answer(verb, ...flags) {
    const [{ id, digest }] = JSON.parse(sprag("pending", "--json"));
    sprag(verb, id, "--digest", digest, ...flags);
  }

  assert.match(save(), /^pending/);
  answer("approve");
  assert.match(save(), /^verified Done/);
  assert.match(save(), /^verified .*did not run again/);
  assert.match(save(code.replace("Hello", "Bye")), /^pending/);
  answer("deny", "--reason", "No.", "--cover", "target");
  assert.match(save(code.replace("Hello", "Ciao").replace("hello.txt", "./drafts/../hello.txt")), /^blocked/);
  assert.equal(readFileSync(join(project, "quick-start/notes/hello.txt"), "utf8"), "Hello");
});

test("the installed command answers a request", () => {
  const sprag = (...args) => run(join(project, "node_modules/.bin/sprag"), args, "command");
  const call = () =>
    node(
      `import { defineEffect, governed, openFirewall } from "sprag";
      import { z } from "zod";
      const page = defineEffect({ type: "ops.page", params: z.object({}) });
      const firewall = await openFirewall({ store: "sprag.db", effects: [page] });
      const tool = governed(firewall, { tool: "page", effect: page }, () => console.log("ran"));
      console.log((await tool({})).status);
      await firewall.close();`,
      "command",
    );

  assert.equal(sprag("--version"), `${manifest.version}\n`);
  assert.equal(call(), "pending\n");
  const [{ id, digest }] = JSON.parse(sprag("pending", "--json"));
  sprag("approve", id, "--digest", digest);
  assert.equal(call(), "ran\nunverified\n");
  assert.equal(JSON.parse(sprag("verify", "--json")).statuses.unverified, 1);
});
