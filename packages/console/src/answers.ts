import { checkConstraints, freezeJson, SpragError } from "@sprag/core";
import { type DenyOptions, grantIdOf } from "@sprag/firewall";
import { type Context, Hono } from "hono";
import { z } from "zod";
import { bodyOf } from "./body.js";
import { recentReview } from "./queries/attention.js";
import { attemptView } from "./queries/status.js";
import { Refusal } from "./refusal.js";
import type { SignedIn } from "./session.js";

const MAX_GRANT_MS = 30 * 86_400_000;

const APPROVAL = z.strictObject({ digest: z.string() });
const DECLINE = APPROVAL.extend({ reason: z.string() });
const AMENDMENT = APPROVAL.extend({
  params: z.record(z.string(), z.unknown()),
  reason: z.string().optional(),
});
const DENIAL = DECLINE.extend({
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
  const { request, toGrant, noGrant } = await inspector.request(id);
  if (noGrant) throw new SpragError("invalid_argument", noGrant);

  await owner.approve(id, { digest });
  const grant = await owner.grant({
    id: grantIdOf(id, digest),
    effect: toGrant.type,
    where: constraints,
    mission: everywhere ? undefined : request.mission,
    maxUses,
    until: (await inspector.summary()).now + forMs,
  });
  // Another owner may have said no between the two steps.
  const latest = await owner.request(id);
  if (latest.status === "denied" || latest.status === "declined") await owner.revoke(grant.id);
  return { request: latest, grant };
}

/** It says whose word stands, which is another owner's if they were first. */
async function resolve(context: Context<SignedIn>): Promise<Response> {
  const { owner, inspector } = context.var;
  const id = context.req.param("id") ?? "";
  const settlement = async () => (await inspector.read(({ tx }) => attemptView(tx, id)))?.settlement;
  try {
    const resolution = await owner.resolve(id, await bodyOf(context, RESOLUTION));
    return context.json({ ...resolution, resolvedBy: (await settlement())?.resolvedBy });
  } catch (error) {
    if (!(error instanceof SpragError && error.code === "attempt_settled")) throw error;
    const { resolvedBy, status } = (await settlement()) ?? {};
    const first = resolvedBy
      ? `${resolvedBy} has already said that it ${status === "failed" ? "did not happen" : "happened"}.`
      : `It has already ended as ${status}.`;
    throw new Refusal(409, error.code, `${first} Your answer was not recorded.`);
  }
}

/** The ledger keeps only the first review of an entry, so a second owner must hear that theirs was not kept. */
async function review(context: Context<SignedIn>): Promise<Response> {
  const { owner, name, inspector } = context.var;
  const id = context.req.param("id") ?? "";
  const { note } = await bodyOf(context, REVIEW);
  await owner.review(id, { note });
  const kept = await inspector.read(({ tx }) => recentReview(tx, id));
  if (kept?.owner === name && kept.note === note) return context.json({});
  const first = kept
    ? `${kept.owner} has already reviewed this: “${kept.note}”`
    : "This has already been reviewed.";
  throw new Refusal(409, "already_reviewed", `${first} Your note was not recorded.`);
}

/** The routes that act as the owner. Sending one twice records nothing more. */
export function answers(): Hono<SignedIn> {
  return new Hono<SignedIn>()
    .post("/requests/:id/approve", async (c) =>
      c.json<object>(await c.var.owner.approve(c.req.param("id"), await bodyOf(c, APPROVAL))),
    )
    .post("/requests/:id/deny", async (c) =>
      c.json<object>(await c.var.owner.deny(c.req.param("id"), await bodyOf(c, DENIAL))),
    )
    .post("/requests/:id/decline", async (c) =>
      c.json<object>(await c.var.owner.decline(c.req.param("id"), await bodyOf(c, DECLINE))),
    )
    .post("/requests/:id/amend", async (c) =>
      c.json<object>(await c.var.owner.amend(c.req.param("id"), await bodyOf(c, AMENDMENT))),
    )
    .post("/requests/:id/grant", async (c) => c.json(await approveAndGrant(c, c.req.param("id"))))
    .post("/attempts/:id/resolve", resolve)
    .post("/attempts/:id/review", review)
    .post("/attention/:id/review", review)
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
