import { exportBundle } from "@sprag/audit";
import type { Firewall } from "@sprag/firewall";
import { type Context, Hono } from "hono";
import { paged } from "./paged.js";
import { Refusal } from "./refusal.js";
import type { SignedIn } from "./session.js";

const LISTS = [
  "pending",
  "missions",
  "unresolved",
  "mismatches",
  "denials",
  "grants",
  "limits",
  "breakers",
] as const;

// A mission's name is a query and not a part of the path, where one such as ".." could not stand.
function missionOf({ req }: Context): string {
  const mission = req.query("mission");
  if (mission) return mission;
  throw new Refusal(400, "invalid_argument", "Name the mission, as in ?mission=ticket-7.");
}

/** The first line is awaited here, so that a failure to sign is an error and not an empty download. */
async function streamOf(lines: AsyncIterable<string>): Promise<ReadableStream<Uint8Array>> {
  const iterator = lines[Symbol.asyncIterator]();
  let line = await iterator.next();
  return new ReadableStream({
    async pull(controller) {
      if (line.done) return controller.close();
      controller.enqueue(Buffer.from(line.value));
      line = await iterator.next();
    },
    cancel: async () => void (await iterator.return?.()),
  });
}

/** The routes that change nothing. */
export function reads(firewall: Firewall): Hono<SignedIn> {
  const api = new Hono<SignedIn>();

  api.get("/summary", async (c) =>
    c.json({ owner: c.var.name, scope: c.var.scope, ...(await c.var.inspector.summary()) }),
  );
  for (const list of LISTS)
    api.get(`/${list}`, async (c) => paged(c, await c.var.inspector[list](c.req.query("from"))));
  api.get("/requests/:id", async (c) => c.json<object>(await c.var.inspector.request(c.req.param("id"))));

  api.get("/missions/recent", async (c) => paged(c, await c.var.inspector.recentMissions()));
  api.get("/proof", async (c) => c.json<object>(await c.var.inspector.mission(missionOf(c))));
  api.get("/timeline", async (c) =>
    paged(c, await c.var.inspector.timeline(missionOf(c), c.req.query("from"))),
  );
  api.get("/keys", async (c) => c.json<object>(await firewall.publicKeys()));
  api.get("/bundle", async (c) =>
    c.body(await streamOf(exportBundle(firewall, { scope: c.var.scope, mission: missionOf(c) })), 200, {
      "Content-Type": "application/jsonl",
    }),
  );
  return api;
}
