import type { Connection } from "../dialect.js";
import { type Ending, type Job, runJob } from "../job.js";
import type { Lane } from "./connection.js";

/** Storing more text than this takes long enough for the others in a transaction to notice. */
const MAX_SHARED_CHARACTERS = 256 * 1024;

const NEEDS_ITS_OWN = new Error("This work needs a transaction of its own.");

/**
 * Runs a job in a transaction that others share. Its writes are held back until it has succeeded, so that one
 * which throws leaves nothing. A job that needs to see its own writes, or that writes a great deal, cannot share:
 * it is stopped with nothing written, and the result is `undefined`.
 */
export async function runShared(job: Job, lane: Lane): Promise<Ending | undefined> {
  const writes: Parameters<Lane["defer"]>[] = [];
  let characters = 0;
  let stopped = false;
  const share: Connection = {
    defer(text, parameters, about) {
      for (const value of parameters) if (typeof value === "string") characters += value.length;
      stopped ||= characters > MAX_SHARED_CHARACTERS;
      if (stopped) throw NEEDS_ITS_OWN;
      writes.push([text, parameters, about]);
    },
    query(text, parameters, about) {
      stopped ||= writes.length > 0 || !text.startsWith("select ");
      return stopped ? Promise.reject(NEEDS_ITS_OWN) : lane.query(text, parameters, about);
    },
  };
  const ending = await runJob(job, share);
  if (stopped) return undefined;
  if ("value" in ending) for (const write of writes) lane.defer(...write);
  return ending;
}
