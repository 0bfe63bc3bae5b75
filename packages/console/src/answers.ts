import { checkConstraints, digestOf, freezeJson, SpragError } from "@sprag/core";
import type { DenyOptions } from "@sprag/firewall";
import { type Context, Hono } from "hono";
import { z } from "zod";
import { bodyOf } from "./body.js";
import type { SignedIn } from "./session.js";

const MAX_GRANT_MS = 30 * 86_400_000;

const APPROVAL = z.strictObject({ digest: z.string() });
const DENIAL = APPROVAL.extend({
  reason: z.string(),
  // The owner's API checks a cover, and names what is wrong with it.
  cover: z.custom<DenyOptions["cover"]>().optional(),
  everywhere: z.boolean().optional(),
});
const GRANT = APPROVAL.extend({
  forMs: z.int().min(60_000).max(MAX_GRANT_MS),
  maxUses: z.int().min(1),
  where: z.unknown().optional(),
  everywhere: z.boolean().optional(),
});
const RESOLUTION = z.strictObject({ applied: z.boolean() });
const REVIEW = z.strictObject({ note: z.string() });
const NOTHING = z.strictObject({});

/** Approves a request, and grants more of its kind. The approval comes first, since it is what checks the digest. */
async function approveAndGrant(context: Context<SignedIn>, id: string): Promise<object> {
  const { digest, forMs, maxUses, where, everywhere } = await bodyOf(context, GRANT);
  const { owner, inspector } = context.var;
  const constraints = where === undefined ? undefined : checkConstraints(freezeJson(where), "where");
  const { effect, mission, quorum } = await owner.request(id);
  if (quorum > 1)
    throw new SpragError(
      "invalid_argument",
      `This needs ${quorum} owners each time, so no grant can answer it.`,
    );

  const request = await owner.approve(id, { digest });
  const grant = await owner.grant({
    // One grant for one question, however often the answer arrives.
    id: `grt_${digestOf({ id, digest }).slice(0, 26)}`,
    effect: effect.type,
    where: constraints,
    mission: everywhere ? undefined : mission,
    maxUses,
    until: (await inspector.summary()).now + forMs,
  });
  return { request, grant };
}

/** The routes that act as the owner. Each can be sent twice to the same end. */
export function answers(): Hono<SignedIn> {
  return new Hono<SignedIn>()
    .post("/requests/:id/approve", async (c) =>
      c.json<object>(await c.var.owner.approve(c.req.param("id"), await bodyOf(c, APPROVAL))),
    )
    .post("/requests/:id/deny", async (c) =>
      c.json<object>(await c.var.owner.deny(c.req.param("id"), await bodyOf(c, DENIAL))),
    )
    .post("/requests/:id/grant", async (c) => c.json(await approveAndGrant(c, c.req.param("id"))))
    .post("/attempts/:id/resolve", async (c) =>
      c.json(await c.var.owner.resolve(c.req.param("id"), await bodyOf(c, RESOLUTION))),
    )
    .post("/attempts/:id/review", async (c) => {
      await c.var.owner.review(c.req.param("id"), await bodyOf(c, REVIEW));
      return c.json({});
    })
    .post("/denials/:id/lift", async (c) => {
      await bodyOf(c, NOTHING);
      await c.var.owner.lift(c.req.param("id"));
      return c.json({});
    })
    .post("/grants/:id/revoke", async (c) => {
      await bodyOf(c, NOTHING);
      await c.var.owner.revoke(c.req.param("id"));
      return c.json({});
    });
}
