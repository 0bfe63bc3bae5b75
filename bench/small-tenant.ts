// How long a small tenant's calls take, alone and while another scope of the same firewall has a burst.
import { setTimeout } from "node:timers/promises";
import { openDesk, sprag } from "./desk.js";
import { median, percentile } from "./rounds.js";

export const EVERY_MS = 10;
export const BURST_AT_ONCE = 256;

/** One row of figures for a store. The small tenant makes `calls` calls in each round, alone and then beside the burst. */
export async function smallTenant(store: string, rounds: number, calls: number): Promise<object> {
  const desk = await openDesk({ store, signingKey: sprag.generateSigningKey() });
  let orders = 0;
  const call = (scope: string) => desk.verified(`A${++orders}`, { scope });

  /** Each call is timed from when it was due, so a busy process cannot hide a wait by starting the call late. */
  async function alone(): Promise<number[]> {
    const start = performance.now();
    const times: Promise<number>[] = [];
    for (let index = 1; index <= calls; index++) {
      const due = start + index * EVERY_MS;
      if (due > performance.now()) await setTimeout(due - performance.now());
      const since = Math.min(due, performance.now());
      times.push(call("small").then(() => performance.now() - since));
    }
    return Promise.all(times);
  }

  async function besideBurst(): Promise<number[]> {
    let isOver = false;
    const burst = Array.from({ length: BURST_AT_ONCE }, async () => {
      while (!isOver) await call("large");
    });
    const times = await alone();
    isOver = true;
    await Promise.all(burst);
    return times;
  }

  // This round warms up.
  await besideBurst();
  const [quiet, busy]: [number[], number[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    quiet.push(...(await alone()));
    busy.push(...(await besideBurst()));
  }
  await desk.firewall.close();

  const tenths = (figure: number) => Number(figure.toFixed(1));
  return {
    "alone: median": tenths(median(quiet)),
    "alone: 99th": tenths(percentile(quiet, 99)),
    "beside: median": tenths(median(busy)),
    "beside: 99th": tenths(percentile(busy, 99)),
    "99th ÷ alone": tenths(percentile(busy, 99) / percentile(quiet, 99)),
  };
}
