// Packs @sprag/receipts, installs it in an empty folder, and uses it there as a downstream service would. It needs
// the npm registry, so it is run by CI and not by `npm test`:  npx tsx test/receipts/package-check.ts
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

/** The tarball also has the types, with their comments. */
const MAX_GZIPPED_BYTES = { browser: 25_000, tarball: 30_000 };

const root = fileURLToPath(new URL("../..", import.meta.url));
const project = mkdtempSync(join(tmpdir(), "sprag-receipts-"));
const write = (name, ...lines) => writeFileSync(join(project, name), lines.join("\n"));
const bin = (name) => join(root, "node_modules/.bin", name);
let tarball: string;

function run(command, args, cwd = project) {
  const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, encoding: "utf8" });
  assert.equal(status, 0, `${command} ${args.join(" ")}\n${error ?? ""}${stdout}${stderr}`);
  return stdout;
}

before(() => {
  const manifest = () => readFileSync(join(root, "packages/receipts/package.json"), "utf8");
  const unpacked = manifest();
  const name = run("npm", ["pack", "--silent", "-w", "@sprag/receipts", "--pack-destination", project], root);
  assert.equal(manifest(), unpacked, "Packing changed the workspace's package.json.");
  tarball = join(project, name.trim());
  write("package.json", '{ "private": true, "type": "module" }');
  run("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", tarball]);
  cpSync(join(root, "test/receipts/vectors.json"), join(project, "vectors.json"));
});

after(() => rmSync(project, { recursive: true, force: true }));

test("it installs only three packages of plain JavaScript beside itself", () => {
  const { packages } = JSON.parse(readFileSync(join(project, "package-lock.json"), "utf8"));
  assert.deepEqual(
    Object.keys(packages).filter(Boolean),
    ["@noble/ed25519", "@noble/hashes", "@sprag/receipts"].map((name) => `node_modules/${name}`),
  );
  run(bin("publint"), ["--strict", tarball]);
});

test("built for a browser with its dependencies it is under 25 kB gzipped, and its tarball under 30", (t) => {
  // For a browser, an import of one of Node's modules fails the build.
  const { outputFiles } = buildSync({
    stdin: { contents: 'export * from "@sprag/receipts";', resolveDir: project },
    bundle: true,
    minify: true,
    platform: "browser",
    format: "esm",
    write: false,
  });
  const sizes = { tarball: statSync(tarball).size, browser: gzipSync(outputFiles[0].contents).length };
  t.diagnostic(JSON.stringify(sizes));
  for (const [kind, bytes] of Object.entries(sizes))
    assert(bytes < MAX_GZIPPED_BYTES[kind], JSON.stringify(sizes));
});

test("it verifies the test vectors under import and require", () => {
  const use = `
    const { keys, receipts, bundle } = JSON.parse(process.getBuiltinModule("fs").readFileSync("vectors.json"));
    Promise.all([
      verifyReceipt(receipts[0], { keys }).then(({ status }) => status),
      verifyEvidence(bundle.join("\\n"), { keys }).then(({ kind }) => kind),
      verifyReceipt("x", { keys }).catch((error) => error instanceof SpragError),
    ]).then((results) => console.log(results.join()));`;
  const names = "{ SpragError, verifyEvidence, verifyReceipt }";
  write("use.mjs", `import ${names} from "@sprag/receipts";`, use);
  write("use.cjs", `const ${names} = require("@sprag/receipts");`, use);
  for (const file of ["use.mjs", "use.cjs"])
    assert.equal(run(process.execPath, [file]), "verified,bundle,true\n");
});

test("its types need no other package", () => {
  write(
    "types.ts",
    'import { guard, memoryPermitStore, verifyReceipt } from "@sprag/receipts";',
    "const keys = { keys: [] };",
    'const effect = () => ({ type: "a.b", params: { cents: 1 } });',
    "guard({ keys, effect, store: memoryPermitStore() }, (_, { effect }) => Response.json(effect.params.cents));",
    "// @ts-expect-error This fails to fail if the declarations have decayed to any.",
    '(await verifyReceipt("", { keys })).status === "done";',
  );
  const compilerOptions = { strict: true, module: "nodenext", target: "es2022", types: [], noEmit: true };
  write("tsconfig.json", JSON.stringify({ compilerOptions, files: ["types.ts"] }));
  run(bin("tsc"), []);
});
