// The process that prunes, for prune.ts. It sends the name of each stage, and last its report.
import { sprag } from "./desk.js";

export interface PruneReport {
  readonly attempts: number;
  readonly memory: Record<string, object>;
}

const SAMPLES = 10;
const [store = "", before] = process.argv.slice(2);
const memory: PruneReport["memory"] = {};

function sample(label: string): void {
  if (label in memory) return;
  globalThis.gc?.();
  const { heapUsed, rss } = process.memoryUsage();
  memory[label] = {
    "heap MB": Number((heapUsed / 2 ** 20).toFixed(1)),
    "resident MB": Math.round(rss / 2 ** 20),
  };
}

const firewall = await sprag.openFirewall({ store });
process.send?.("history");
const { taken } = await sprag.owner(firewall, "ana").prune({
  before: Number(before),
  onProgress({ stage, done, total }) {
    if (stage === "history")
      return sample(`${Math.floor((done / total) * SAMPLES) * (100 / SAMPLES)}% of history`);
    sample(`before the ${stage}`);
    process.send?.(stage);
  },
});
memory["at most"] = { "resident MB": Math.round(process.resourceUsage().maxRSS / 1024) };
await firewall.close();
process.send?.({ attempts: taken.attempts, memory } satisfies PruneReport, () => process.disconnect());
