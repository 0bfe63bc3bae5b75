import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const APP = `
import { defineEffect, generateSigningKey, governed, openFirewall } from "sprag";
import { z } from "zod";
const ping = defineEffect({ type: "ops.ping", params: z.object({}) });
const options = { store: process.argv[2], signingKey: generateSigningKey(), effects: [ping], policy: { default: "allow" } };
openFirewall(options).then(
  async (firewall) => {
    console.log((await governed(firewall, { tool: "ping", effect: ping }, () => "pong")({})).status);
    await firewall.close();
  },
  (error) => console.log(error.code, error.message),
);`;

/** Bundles a small application into `folder`. The function that it gives runs it on a store, and returns its output. */
export async function bundleApp(folder, options = {}) {
  const outfile = join(folder, options.format === "cjs" ? "app.cjs" : "app.mjs");
  const root = fileURLToPath(new URL("../..", import.meta.url));
  await build({
    stdin: { contents: APP, resolveDir: root },
    alias: { sprag: join(root, "packages/sdk/src/index.ts") },
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    logLevel: "silent",
    ...options,
  });
  return (store) => {
    const { stdout, stderr } = spawnSync(process.execPath, [outfile, store], { encoding: "utf8", env: {} });
    return stdout + stderr;
  };
}
