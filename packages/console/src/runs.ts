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

/** The answer of the first root that knows the run. */
async function askRoots<T>(
  roots: readonly RunRoot[],
  ask: (root: RunRoot) => Promise<T> | undefined,
): Promise<T | undefined> {
  for (const root of roots) {
    try {
      return await ask(root);
    } catch (error) {
      if (!(error instanceof SpragError && error.code === "not_found")) throw error;
    }
  }
  return undefined;
}

async function diffIn(roots: readonly RunRoot[], id: string): Promise<readonly RunChange[]> {
  const changes = await askRoots(roots, (root) => root.diff(id));
  if (changes) return changes;
  throw new SpragError("not_found", "None of the console's roots has this run's files.");
}

/** The ledger learns that a run has died only when its root is next opened, but the root can tell now. */
async function asItStands(roots: readonly RunRoot[], run: Run): Promise<Run> {
  const hasDied = run.disposition === "open" && (await askRoots(roots, (root) => root.hasDied?.(run.id)));
  return hasDied ? { ...run, disposition: "abandoned" } : run;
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
      const listed = await Promise.all(page.runs.map((run) => asItStands(roots, run)));
      const items = await c.var.inspector.read((reader) =>
        Promise.all(listed.map((run) => runView(reader, run))),
      );
      return paged(c, { items, next: page.next?.toString() });
    })
    .get("/runs/:id", async (c) => {
      const run = await asItStands(roots, await runIn(c.var.scope, c.req.param("id")));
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
