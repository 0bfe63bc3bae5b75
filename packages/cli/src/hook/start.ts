// Starts the hook's bundle with V8's code cache. The cache holds compiled code, and nothing of a policy or a call.
// It lies beside the bundle and nowhere else, so that whoever can change it could change the program anyway.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Script } from "node:vm";

/** The build gives the bundle's file name. That has a hash of its text, which V8 would not check. */
declare const BUNDLE: string;

/** V8 caches only the functions that have run, so the first runs each add theirs. The cache's first byte counts them. */
const RUNS_TO_LEARN = 8;

const bundle = join(__dirname, BUNDLE);
const cacheFile = `${bundle}.${process.version}-${process.arch}.cache`;

function readCache(): Buffer | undefined {
  try {
    return readFileSync(cacheFile);
  } catch {
    return undefined;
  }
}

function writeCache(runs: number): void {
  const draft = `${cacheFile}.${process.pid}`;
  try {
    // An empty write first, since making the cache takes time that is lost where the folder is read-only.
    writeFileSync(draft, "", { mode: 0o644 });
    writeFileSync(draft, Buffer.concat([Buffer.of(runs), script.createCachedData()]), { flush: true });
    renameSync(draft, cacheFile);
  } catch {
    // Without a cache the hook is slower, and answers the same.
  }
}

const cache = readCache();
const script = new Script(readFileSync(bundle, "utf8"), { filename: bundle, cachedData: cache?.subarray(1) });
const runs = script.cachedDataRejected ? 0 : (cache?.[0] ?? 0);
if (runs < RUNS_TO_LEARN) process.on("exit", () => writeCache(runs + 1));
script.runInThisContext()(require, bundle);
