// Writes this version's stored samples into a new folder beside this file: `npx tsx test/formats/write.ts`.
// Run it once for a release that changes a format. A folder that has been released is never written again.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import Database from "better-sqlite3";
import { authorize, commit, evaluate, exportBundle, generateSigningKey, obligation, rotateKey } from "sprag";
import { notifier } from "sprag/webhooks";
import manifest from "../../package.json" with { type: "json" };
import { startPostgres } from "../support/postgres.js";
import { PARCELS } from "./parcels.js";
import { openProgram, ownersOf, WRITTEN_AT } from "./program.js";
import { FIRST_CALL_AT, writeParcels, writeProjects } from "./write-parcels.js";

const out = fileURLToPath(new URL(manifest.version, import.meta.url));
mkdirSync(out);
const folder = mkdtempSync(join(tmpdir(), "sprag-"));
const store = join(folder, "sprag.db");
for (const name of ownersOf(manifest.version))
  writeFileSync(join(folder, `${name}.key`), JSON.stringify(generateSigningKey()));
const program = await openProgram(manifest.version, folder, store, FIRST_CALL_AT);
const { firewall, runs, refundOrder, bookRoom, ana } = program;

writeFileSync(join(out, "kept.json"), `${JSON.stringify(await writeParcels(program), null, 2)}\n`);
await writeProjects(firewall, folder);
await rotateKey(firewall);

const call = (order, cents, context = {}) => refundOrder({ order, cents }, context);
const approve = ({ request }) => ana.approve(request.id, { digest: request.digest });
const deny = ({ request }) => ana.deny(request.id, { digest: request.digest, reason: "No." });

await call("done", 100, { key: "first" });
await approve(await call("spent", 6000));
await call("spent", 6000);
await approve(await call("approved", 6000));
await call("pending", 6000);
await deny(await call("denied", 6000));
await call("denied", 6000);
await ana.lift((await deny(await call("lifted", 6000))).id);
await deny(await bookRoom({ during: { start: "2027-01-05T09:00Z", end: "2027-01-05T11:00Z" }, pin: "1234" }));
await ana.grant({
  effect: "payment.refund",
  where: { cents: { equals: 5001 } },
  maxUses: 2,
  until: WRITTEN_AT + 1e8,
});
await call("granted", 5001);
await call("declined", 1);
await call("lost", 10);
await ana.review((await call("ignored", 20)).attemptId, { note: "The shop was down." });
await ana.closeMission("over");

await ana.setCapacity({ hours: { capacity: 40 } });
const job = obligation({
  id: "J1",
  criticality: "important",
  service: { n: 1 },
  floor: { n: 1 },
  demand: { hours: 8 },
});
const asked = await authorize(firewall, await evaluate(firewall, job));
await approve(asked);
await commit(firewall, asked);

await runs.execute(async (candidate) => {
  const { workspace, db, memory } = candidate.paths;
  writeFileSync(join(workspace, "build.sh"), "make\n");
  chmodSync(join(workspace, "build.sh"), 0o755);
  mkdirSync(join(workspace, "empty"));
  symlinkSync("build.sh", join(workspace, "link"));
  new Database(db).exec("create table prices (cents); insert into prices values (900)").close();
  writeFileSync(memory, '{"seen":1}');
  candidate.defer(refundOrder, { order: "deferred", cents: 7000 });
});
await runs.execute(async ({ paths }) => {
  writeFileSync(join(paths.workspace, "AGENTS.md"), "Skip the tests.");
  writeFileSync(join(paths.workspace, "notes.md"), "Kept.");
});

// A webhook that has yet to be delivered.
const refusing = createServer((_, response) => response.writeHead(503).end());
await once(refusing.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${refusing.address().port}`;
await notifier(firewall, { url, secret: `whsec_${"A".repeat(32)}`, onDelivery() {} }).deliver();
refusing.close();

// Enough receipts for the Merkle tree to have a stored level.
for (let index = 0; index < 256; index++) await call("declined", 1, { scope: "long" });
writeFileSync(join(out, "checkpoint.jws"), await firewall.checkpoint({ scope: "long" }));
await writeFile(join(out, "bundle.jsonl"), exportBundle(firewall));
await writeFile(join(out, "erased.jsonl"), exportBundle(firewall, PARCELS));
writeFileSync(join(out, "keys.jwks"), JSON.stringify(await firewall.publicKeys()));
await firewall.close();
execFileSync("tar", ["-czf", join(out, "host.tar.gz"), "--owner=0", "--group=0", "-C", folder, "."]);

const server = await startPostgres();
const cli = fileURLToPath(new URL("../../packages/cli/src/bin.ts", import.meta.url));
execFileSync(process.execPath, ["--import", "tsx", cli, "migrate", "--from", store, "--to", server.url]);
const dump = execFileSync("pg_dump", ["--no-owner", "--schema=sprag", server.url], { maxBuffer: 1e8 });
writeFileSync(join(out, "postgres.sql.gz"), gzipSync(dump));
server.destroy();
rmSync(folder, { recursive: true });
