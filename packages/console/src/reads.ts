import { exportBundle } from "@sprag/audit";
import type { Firewall } from "@sprag/firewall";
import { type Context, Hono } from "hono";
import { fileChanges } from "./file-changes.js";
import { paged } from "./paged.js";
import type { InboxFilter } from "./queries/inbox.js";
import { Refusal } from "./refusal.js";
import type { SignedIn } from "./session.js";

const LISTS = ["missions", "unresolved", "mismatches", "denials", "grants", "limits", "breakers"] as const;

// A mission's name is a query and not a part of the path, where one such as ".." could not stand.
function missionOf({ req }: Context): string {
  const mission = req.query("mission");
  if (mission) return mission;
  throw new Refusal(400, "invalid_argument", "Name the mission, as in ?mission=ticket-7.");
}

function inboxFilter({ req }: Context): InboxFilter {
  const given = (name: string) => req.query(name) || undefined;
  const [mine, within] = [given("mine"), given("within")];
  if (mine !== undefined && mine !== "true" && mine !== "false")
    throw new Refusal(400, "invalid_argument", "mine must be true or false.");
  if (within !== undefined && !/^\d{1,15}$/.test(within))
    throw new Refusal(400, "invalid_argument", "within must be milliseconds, as in ?within=3600000.");
  return {
    mine: mine === "true" || undefined,
    effect: given("effect"),
    mission: given("mission"),
    target: given("target"),
    search: given("q"),
    within: within === undefined ? undefined : Number(within),
  };
}

const MAX_CHOICES = 200;
const choices = (names: string[]): string[] => [...new Set(names)].sort().slice(0, MAX_CHOICES);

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

/** The routes that add nothing to history. */
export function reads(firewall: Firewall): Hono<SignedIn> {
  const api = new Hono<SignedIn>();

  api.get("/summary", async (c) => {
    const { name, scope, scopes, inspector } = c.var;
    return c.json({ owner: name, scope, scopes, ...(await inspector.summary()) });
  });
  api.get("/scopes", async (c) => {
    const found: object[] = [];
    for (const scope of c.var.scopes) {
      const { pending, mine, attention } = await c.var.inspectorOf(scope).summary();
      found.push({ scope, pending, mine, attention });
    }
    return c.json(found);
  });

  api.get("/inbox", async (c) => paged(c, await c.var.inspector.inbox(inboxFilter(c), c.req.query("from"))));
  api.get("/pending", async (c) => {
    const { items, next } = await c.var.inspector.inbox(inboxFilter(c), c.req.query("from"));
    return paged(c, { items: items.map(({ request }) => request), next });
  });
  api.get("/inbox/choices", async (c) => {
    const waiting = await c.var.owner.pending();
    return c.json({
      effect: choices(waiting.map(({ effect }) => effect.type)),
      mission: choices(waiting.map(({ mission }) => mission)),
    });
  });
  api.get("/search", async (c) =>
    paged(c, await c.var.inspector.search(c.req.query("q") ?? "", c.req.query("from"))),
  );
  api.get("/attention", async (c) =>
    paged(c, await c.var.inspector.attention(c.req.query("kind")?.split(","), c.req.query("from"))),
  );
  for (const list of LISTS)
    api.get(`/${list}`, async (c) => paged(c, await c.var.inspector[list](c.req.query("from"))));
  api.get("/requests/:id", async (c) => c.json<object>(await c.var.inspector.request(c.req.param("id"))));
  api.get("/requests/:id/diff", async (c) =>
    c.json(await fileChanges(await c.var.owner.request(c.req.param("id")))),
  );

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
