import { SpragError } from "@sprag/core";
import type { Firewall } from "@sprag/firewall";
import { getRun, listRuns, type Run } from "@sprag/runs/ledger";
import { Hono } from "hono";
import { paged } from "./paged.js";
import { NEWEST, PAGE_SIZE, seqFrom } from "./queries/page.js";
import type { Reader } from "./queries/reader.js";
import { repairsOf, runView } from "./queries/run.js";
import type { RunChange, RunRoot } from "./run-root.js";
import type { SignedIn } from "./session.js";

async function diffIn(roots: readonly RunRoot[], id: string): Promise<readonly RunChange[]> {
  for (const root of roots) {
    try {
      return await root.diff(id);
    } catch (error) {
      if (!(error instanceof SpragError && error.code === "not_found")) throw error;
    }
  }
  throw new SpragError("not_found", "None of the console's roots has this run's files.");
}

/** Runs come from the ledger, and the lines that they changed from their roots. */
export function runs(firewall: Firewall, roots: readonly RunRoot[]): Hono<SignedIn> {
  async function runIn(scope: string, id: string): Promise<Run> {
    const run = await getRun(firewall, id, { scope });
    if (run) return run;
    throw new SpragError("not_found", `The scope "${scope}" has no such run. Check the id and the scope.`);
  }

  return new Hono<SignedIn>()
    .get("/runs", async (c) => {
      const before = seqFrom(c.req.query("from"), NEWEST);
      const page = await listRuns(firewall, { scope: c.var.scope, before, limit: PAGE_SIZE });
      const items = await c.var.inspector.read((reader) =>
        Promise.all(page.runs.map((run) => runView(reader, run))),
      );
      return paged(c, { items, next: page.next?.toString() });
    })
    .get("/runs/:id", async (c) => {
      const run = await runIn(c.var.scope, c.req.param("id"));
      const view = async (reader: Reader) => ({
        ...(await runView(reader, run)),
        repairs: await repairsOf(reader, run),
      });
      return c.json<object>(await c.var.inspector.read(view));
    })
    .get("/runs/:id/diff", async (c) => {
      // A root answers for its own scope, whoever asks.
      const { id } = await runIn(c.var.scope, c.req.param("id"));
      const from = seqFrom(c.req.query("from"), 0);
      const [all, to] = [await diffIn(roots, id), from + PAGE_SIZE];
      return paged(c, { items: all.slice(from, to), next: to < all.length ? String(to) : undefined });
    });
}
