import { randomUUID } from "node:crypto";
import { lstatSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

function fileSystemTime(folder: string): number {
  const probe = join(folder, randomUUID());
  writeFileSync(probe, "");
  const { ctimeMs } = lstatSync(probe);
  rmSync(probe);
  return ctimeMs;
}

/**
 * The file system's time, once it has passed the present tick. Its clock is coarse, and a second write within one tick
 * leaves the same stamp. A tick may be too long to wait for, so no stamp from this time on can be trusted.
 */
export async function nextTick(folder: string): Promise<number> {
  const first = fileSystemTime(folder);
  let now = first;
  for (let tries = 0; now <= first && tries < 20; tries++) {
    await setTimeout(1);
    now = fileSystemTime(folder);
  }
  return now;
}
