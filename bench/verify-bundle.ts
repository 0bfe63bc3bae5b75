// Makes real calls, exports their bundle, and watches the memory of another process that verifies it.
// Run: npx tsx bench/verify-bundle.ts [receipts] [folder to keep the files in]
import { spawnSync } from "node:child_process";
import {
  createReadStream,
  createWriteStream,
  mkdtempSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { type Progress, verifyEvidence } from "sprag/receipts";

const megabytes = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`;

async function timed<T>(what: string, work: () => Promise<T>): Promise<T> {
  const start = performance.now();
  const result = await work();
  console.log(`${what}: ${((performance.now() - start) / 1000).toFixed(3)} s`);
  return result;
}

async function make(count: number, folder: string): Promise<void> {
  // Imported here, so that the process which verifies does not load them.
  const [{ defineEffect, exportBundle, governed, openFirewall }, { z }] = await Promise.all([
    import("sprag"),
    import("zod"),
  ]);
  const send = defineEffect({ type: "mail.send", params: z.object({ to: z.string() }) });
  const firewall = await openFirewall({ store: ":memory:", effects: [send], policy: { default: "allow" } });
  const tool = governed(firewall, { tool: "send", effect: send }, () => "sent");
  // Short missions, ten at a time, are the hard case for memory: there are half as many chains as receipts.
  await timed(`${count} calls`, async () => {
    for (let index = 0; index < count; index++)
      await tool({ to: `user-${index}` }, { mission: `ticket-${Math.floor(index / 20)}-${index % 10}` });
  });
  await timed("The first checkpoint", () => firewall.checkpoint());
  await timed("The next checkpoint", () => firewall.checkpoint());
  await timed("Export", () =>
    pipeline(exportBundle(firewall), createWriteStream(join(folder, "audit.jsonl"))),
  );
  writeFileSync(join(folder, "keys.json"), JSON.stringify(await firewall.publicKeys()));
  await firewall.close();
}

async function verify(folder: string): Promise<void> {
  const file = join(folder, "audit.jsonl");
  const keys = JSON.parse(readFileSync(join(folder, "keys.json"), "utf8"));
  function onProgress({ receipts, total = 0 }: Progress): void {
    if (receipts % (Math.ceil(total / 1000) * 100) !== 0) return;
    globalThis.gc?.();
    const { heapUsed, rss } = process.memoryUsage();
    console.log(`  after ${receipts}: live heap ${megabytes(heapUsed)}, resident ${megabytes(rss)}`);
  }
  const { summary } = await timed(`Verifying ${megabytes(statSync(file).size)}`, () =>
    verifyEvidence(createReadStream(file), { keys, onProgress }),
  );
  console.log(summary);
}

const [, , first = "100000", kept] = process.argv;
if (first === "verify" && kept) {
  await verify(kept);
} else {
  const folder = kept ?? mkdtempSync(join(tmpdir(), "sprag-bench-"));
  try {
    await make(Number(first), folder);
    const args = [...process.execArgv, "--expose-gc", fileURLToPath(import.meta.url), "verify", folder];
    process.exitCode = spawnSync(process.execPath, args, { stdio: "inherit" }).status ?? 1;
  } finally {
    if (!kept) rmSync(folder, { recursive: true });
  }
}
