import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { defineEffect, exportBundle, governed } from "sprag";
import { afterAll, expect, test } from "vitest";
import { z } from "zod";
import { closeBrowser, newTab, test as testInChromium } from "../console/browser/chromium.js";
import { all, open, scratchFolder } from "../support/stores.js";
import { claimsOf, encode } from "./tokens.js";

const inCheckout = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const docs = readFileSync(inCheckout("docs/receipts.md"), "utf8");
const blockIn = (language) => new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "ms").exec(docs)[1];

/** Real receipts for the door of the docs and for another, and the first with its payload changed. */
async function lockDoors() {
  const lock = defineEffect({
    type: "door.lock",
    params: z.object({ door: z.string() }),
    read: () => ({ locked: true }),
    expect: () => ({ locked: true }),
  });
  const firewall = await open({ effects: [lock], policy: { default: "allow" } });
  const tool = governed(firewall, { tool: "lock", effect: lock }, () => "ok");
  const [front, back] = [(await tool({ door: "front" })).receipt, (await tool({ door: "bäck" })).receipt];
  const changed = front.replace(
    /\..*\./,
    `.${encode(JSON.stringify({ ...claimsOf(front), tool: "other" }))}.`,
  );
  return { firewall, keys: await firewall.publicKeys(), front, back, changed };
}

/** Gives a function that runs a block of the docs on a receipt. Without its program, the test is skipped. */
function recipe(context, keys, { probe, command }) {
  if (spawnSync("bash", ["-c", probe]).status !== 0) {
    if (process.env.CI) throw new Error(`\`${probe}\` failed, and CI never skips this test.`);
    context.skip(`\`${probe}\` failed`);
  }
  const cwd = scratchFolder();
  writeFileSync(join(cwd, "keys.json"), JSON.stringify(keys));
  return (receipt) => {
    writeFileSync(join(cwd, "receipt.jws"), `${receipt}\n`);
    const env = { PATH: process.env.PATH, X: keys.keys[0].x };
    const { status, stdout, stderr } = spawnSync(command[0], command.slice(1), {
      cwd,
      env,
      encoding: "utf8",
    });
    return `${status} ${(stdout || stderr).trim().split("\n").at(-1)}`;
  };
}

test("the docs' Python verifies a receipt with PyJWT, and refuses a changed one and another effect's", async (context) => {
  const { keys, front, back, changed } = await lockDoors();
  const run = recipe(context, keys, {
    probe: "/usr/bin/python3 -c 'import jwt, cryptography'",
    command: ["/usr/bin/python3", "-c", blockIn("python")],
  });
  expect([front, back, changed].map(run)).toEqual([
    "0 verified",
    "1 refused",
    expect.stringMatching(/^1 .*InvalidSignatureError/),
  ]);
});

test("the docs' shell verifies a receipt with OpenSSL, and refuses a changed one", async (context) => {
  const { keys, front, changed } = await lockDoors();
  const run = recipe(context, keys, {
    probe: "command -v openssl && command -v basenc",
    command: ["bash", "-ec", blockIn("bash")],
  });
  expect([front, changed].map(run)).toEqual([
    "0 Signature Verified Successfully",
    "1 Signature Verification Failure",
  ]);
});

testInChromium(
  "Chromium verifies a receipt, a bundle and a permit, and refuses each vector with Node's code",
  async () => {
    const { firewall, keys, back } = await lockDoors();
    const vectors = JSON.parse(readFileSync(inCheckout("test/receipts/vectors.json"), "utf8"));
    const { outputFiles } = await build({
      entryPoints: [inCheckout("packages/sdk/src/receipts.ts")],
      bundle: true,
      globalName: "sprag",
      write: false,
    });
    const page = await newTab();
    await page.addScriptTag({ content: outputFiles[0].text });

    const results = await page.evaluate(
      async ({ keys, back, bundle, vectors }) => {
        const { guard, memoryPermitStore, verifyEvidence, verifyReceipt } = globalThis.sprag;
        const { jws, effect, audience, now } = vectors.permit;
        const options = {
          keys: vectors.keys,
          audience,
          now: () => now,
          store: memoryPermitStore(),
          effect: () => effect,
        };
        const handle = guard(options, () => new Response());
        const send = async () =>
          (await handle(new Request("http://127.0.0.1", { headers: { "Sprag-Permit": jws } }))).status;
        const refusal = ({ jws }) => verifyReceipt(jws, { keys: vectors.keys }).catch(({ code }) => code);
        return {
          status: (
            await verifyReceipt(back, { keys, effect: { type: "door.lock", params: { door: "bäck" } } })
          ).status,
          count: (await verifyEvidence(new Blob(bundle).stream(), { keys, complete: true })).count,
          guarded: [await send(), await send()],
          codes: await Promise.all(vectors.refused.map(refusal)),
        };
      },
      { keys, back, bundle: await all(exportBundle(firewall)), vectors },
    );
    expect(results).toEqual({
      status: "verified",
      count: 2,
      guarded: [200, 409],
      codes: vectors.refused.map(({ code }) => code),
    });
  },
);

afterAll(closeBrowser);
