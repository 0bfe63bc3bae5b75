import { expect, test } from "vitest";
import { findProgram } from "../support/postgres.js";
import { scratchFolder } from "../support/stores.js";
import { bundle } from "./bundle.js";
import { runChaos } from "./run.js";

// The full disk is a file-size limit here, which needs Linux's prlimit.
test.skipIf(!findProgram("prlimit"))(
  "real workers that are killed on SQLite break no guarantee",
  { timeout: 240_000 },
  async () => {
    const { violation, counts } = await runChaos({ store: "sqlite", kills: 8, seconds: 90 });
    expect(violation).toBeUndefined();
    expect(counts["fault.kill"]).toBeGreaterThanOrEqual(8);
    for (const name of ["reached.applied", "together.commits", "together.kills"])
      expect(counts[name], name).toBeGreaterThan(0);
  },
);

test("a removal that no longer fits the source is an error", async () => {
  const removal = { file: "packages/kernel/src/decide.ts", find: "no such code", replace: "" };
  await expect(bundle("packages/kernel/src/decide.ts", scratchFolder(), removal)).rejects.toThrow(
    "no longer has exactly one",
  );
});
