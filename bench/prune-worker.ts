// The process that prunes, for prune.ts. It sends each stage, each hundredth of history, and last its report.
import { sprag } from "./desk.js";

export interface PruneReport {
  readonly attempts: number;
  readonly memory: Record<string, object>;
}

export interface PruneProgress {
  readonly stage: string;
  readonly percent: number;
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

let told: PruneProgress | undefined;
function tell(progress: PruneProgress): void {
  if (progress.stage !== told?.stage || progress.percent !== told.percent) process.send?.(progress);
  told = progress;
}

const firewall = await sprag.openFirewall({ store });
tell({ stage: "history", percent: 0 });
const { taken } = await sprag.owner(firewall, "ana").prune({
  before: Number(before),
  onProgress({ stage, done, total }) {
    tell({ stage, percent: Math.floor((done / total) * 100) });
    const share = Math.floor((done / total) * SAMPLES) * (100 / SAMPLES);
    sample(stage === "history" ? `${share}% of history` : `before the ${stage}`);
  },
});
memory["at most"] = { "resident MB": Math.round(process.resourceUsage().maxRSS / 1024) };
await firewall.close();
process.send?.({ attempts: taken.attempts, memory } satisfies PruneReport, () => process.disconnect());
