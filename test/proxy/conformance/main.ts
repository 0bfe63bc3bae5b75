// Runs the official MCP conformance suite against a server on loopback, directly and through `sprag proxy`, and fails
// if a check passes only directly. It needs the npm registry and, on Node 20, micromamba to get Node 22.
//   npm run conformance [-- FOLDER]      FOLDER keeps the suite, Node and the results for the next run.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { overSdkHttp } from "../servers/over-http.mjs";
import { fixture } from "./fixture.mjs";

// No stable release has the scenarios of revision 2026-07-28.
const SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12";
const REVISIONS = ["2025-11-25", "2026-07-28"];
const SPRAG = fileURLToPath(new URL("../../../dist/cli.js", import.meta.url));

const home = resolve(process.argv[2] ?? mkdtempSync(join(tmpdir(), "sprag-conformance-")));
if (!process.argv[2]) process.on("exit", () => rmSync(home, { recursive: true, force: true }));
const results = join(home, "results");
rmSync(results, { recursive: true, force: true });
mkdirSync(results, { recursive: true });

const run = (command, ...args) => execFileSync(command, args, { stdio: ["ignore", "ignore", "inherit"] });
const node =
  Number.parseInt(process.versions.node, 10) >= 22 ? process.execPath : join(home, "node22/bin/node");
if (!existsSync(node))
  run("micromamba", "create", "-q", "-y", "-p", join(home, "node22"), "-c", "conda-forge", "nodejs=22");
run(
  "npm",
  "install",
  "--prefix",
  home,
  "--ignore-scripts",
  "--no-audit",
  "--no-fund",
  "--loglevel=error",
  SUITE,
);

/** Every check of a revision, named by its scenario and its id. */
async function checksAt(url, revision, way) {
  const output = join(results, `${revision}-${way}`);
  const suite = join(home, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
  const args = [suite, "server", "--url", url, "--requirements", revision, "--output-dir", output];
  await once(spawn(node, args, { stdio: ["ignore", "ignore", "inherit"] }), "close");
  return readdirSync(output).flatMap((folder) => {
    const scenario = folder.replace(/-\d{4}-\d\d-\d\dT.*/, "");
    const checks = JSON.parse(readFileSync(join(output, folder, "checks.json"), "utf8"));
    return checks.map((check) => ({ ...check, name: `${scenario}: ${check.id}` }));
  });
}

async function throughProxy(url, revision) {
  const [policy, store] = [join(results, "sprag.yaml"), join(results, `${revision}.db`)];
  writeFileSync(policy, "default: allow\n");
  const args = [SPRAG, "proxy", "--policy", policy, "--store", store, "--listen", "0", "--url", url];
  const proxy = spawn(process.execPath, args, { stdio: ["ignore", "ignore", "pipe"] });
  const closed = once(proxy, "close");
  try {
    const [line] = await once(createInterface({ input: proxy.stderr }), "line");
    const [address] = /http:\S+/.exec(line) ?? assert.fail(line);
    return await checksAt(address, revision, "proxy");
  } finally {
    proxy.kill();
    await closed;
  }
}

const withStatus = (checks, ...statuses) => checks.filter(({ status }) => statuses.includes(status));
const server = await overSdkHttp(() => fixture(() => server.notify));

for (const revision of REVISIONS) {
  const direct = await checksAt(server.url.href, revision, "direct");
  const proxied = await throughProxy(server.url.href, revision);
  const passed = withStatus(direct, "SUCCESS");
  // Several checks may share a name, so each pass through the proxy answers for one direct pass.
  const unclaimed = withStatus(proxied, "SUCCESS").map(({ name }) => name);
  const lost = passed.filter(
    ({ name }) => !unclaimed.includes(name) || !unclaimed.splice(unclaimed.indexOf(name), 1),
  );
  // A check that the server itself fails would say nothing about the proxy.
  const failed = {
    directly: withStatus(direct, "FAILURE"),
    "through the proxy": withStatus(proxied, "FAILURE"),
  };

  console.log(
    `${revision}: ${passed.length} checks pass directly, and ${passed.length - lost.length} of them through the proxy.`,
  );
  for (const { name } of lost) console.log(`  Passes only directly: ${name}`);
  for (const [way, checks] of Object.entries(failed))
    for (const { name, errorMessage } of checks) console.log(`  Fails ${way}: ${name}. ${errorMessage}`);
  if (passed.length === 0 || lost.length > 0 || Object.values(failed).flat().length > 0) process.exitCode = 1;
}
server.close();
// The fixture's tasks may still be sleeping.
process.exit();
