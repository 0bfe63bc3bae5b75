import {
  type ApprovalRequest,
  clip,
  decimalsOf,
  didYouMean,
  digestOf,
  type Effect,
  fingerprintOf,
  isMoney,
  isObject,
  isOpenRequest,
  type Json,
  type JsonObject,
  majorUnits,
  SpragError,
} from "@sprag/core";
import { withParams } from "@sprag/effects";
import { approversOf, requestDigest } from "@sprag/kernel";
import { denials, requests } from "@sprag/ledger";
import type { Engine } from "../engine/engine.js";
import type { Acting } from "../engine/extensions.js";
import { fileRequest } from "../owners/filing.js";
import { approve, closed, deny, ownersJson, requestShown } from "./answers.js";
import { requireApprover } from "./approvers.js";

export interface AmendOptions {
  readonly digest: string;
  /** The params to change. The others stay. */
  readonly params: object;
  /** The model reads this. */
  readonly reason?: string;
}

/** An amendment is a denial of the request, a new request for the changed effect, and this owner's approval of that. */
export async function amend(
  engine: Engine,
  acting: Acting,
  id: string,
  options: AmendOptions,
): Promise<ApprovalRequest> {
  const { tx, owner, sign } = acting;
  const { digest } = options;
  const original = await requestShown(acting, id, digest);
  if (!isOpenRequest(original)) throw closed(original);
  requireApprover(acting, "amend", original);
  const changes = ownersJson("params", options.params) as JsonObject;
  const effect = amendedEffect(engine, original.effect, changes);
  await refuseIfAmendedAway(acting, original, effect);
  const params = pick(effect.params, (name) => Object.hasOwn(changes, name));
  const request = amendedRequest(engine, original, effect, params);

  const reason = options.reason ?? `It may run with ${clip(JSON.stringify(params))}.`;
  const amendment = {
    requestId: request.id,
    params: pick(effect.params, (name) => !effect.secret?.includes(name)),
  };
  await deny(acting, id, engine.runtime.id("den"), { digest, reason, amendment });
  const expiresAt = Math.max(original.expiresAt ?? 0, tx.now + original.approvalTtlMs);
  await requests.ask(tx, { ...request, expiresAt });
  await fileRequest(tx, request);
  const approved = await approve(acting, request.id, request.digest);
  const about = { requestId: id, digest, amendedRequestId: request.id };
  const signed = sign({ action: "amend", ...about, params: digestOf(params) });
  await tx.append(original.mission, { type: "amended", ...about, params, owner, signed });
  return approved;
}

/** What was amended stays denied, so an amendment back to it would be approved and could never run. */
async function refuseIfAmendedAway(
  { tx, owners }: Acting,
  request: ApprovalRequest,
  { fingerprint }: Effect,
): Promise<void> {
  const seen = new Set<string>();
  for (
    let id = request.amends?.requestId;
    id && !seen.has(id);
    id = (await owners.request(id))?.amends?.requestId
  ) {
    seen.add(id);
    const denial = (await denials.standingOn(tx, id)).find(
      ({ effect }) => effect.fingerprint === fingerprint,
    );
    if (denial)
      throw new SpragError(
        "invalid_argument",
        `The amendment goes back to request ${id}, which stands denied. Lift the denial ${denial.id} first. Nothing was recorded.`,
      );
  }
}

function pick(params: JsonObject, isKept: (name: string) => boolean): JsonObject {
  return Object.fromEntries(Object.entries(params).filter(([name]) => isKept(name)));
}

/** It has the original's place in time, so that those to whom that had escalated may approve it too. */
function amendedRequest(
  engine: Engine,
  original: ApprovalRequest,
  effect: Effect,
  changed: JsonObject,
): ApprovalRequest {
  const { id, scope, mission, actor, tool, server, facts, obligation, before, earlier } = original;
  const { requestedAt, approvers, quorum, approvalTtlMs } = original;
  const asked = {
    ...{ scope, mission, actor, tool, server, facts, obligation, before, earlier },
    args: null,
    effect,
    description: describe(engine, original, effect, changed),
    amends: { requestId: id, approvers: approversOf(original) },
  };
  return {
    id: engine.runtime.id("req"),
    digest: requestDigest(asked),
    status: "pending",
    ...asked,
    reasons: [{ code: "amended", message: `An owner has amended request ${id} to this.` }],
    ...{ requestedAt, approvers, quorum, approvalTtlMs },
    approvals: [],
  };
}

/** A process without the effect's code can only say what changed. */
function describe(
  { registry }: Engine,
  original: ApprovalRequest,
  effect: Effect,
  changed: JsonObject,
): string | undefined {
  if (original.description === undefined) return undefined;
  const own = registry.get(effect.type)?.describe?.(effect.params, original.before ?? null);
  const changes = Object.entries(changed).map(([name, value]) => `${name} ${valueText(value)}`);
  const text =
    typeof own === "string" ? own : `With ${changes.join(" and ")}, in place of: ${original.description}`;
  return clip(text, 1000).toWellFormed();
}

function valueText(value: Json): string {
  if (!isMoney(value)) return JSON.stringify(value);
  return `${majorUnits(value.minor, decimalsOf(value.currency))} ${value.currency}`;
}

/** The definition parses the changes where this process has it. Otherwise they must be in their parsed form. */
function amendedEffect({ registry, extensions }: Engine, effect: Effect, changes: JsonObject): Effect {
  const { type, params, secret } = effect;
  const refuse = (problem: string) =>
    new SpragError("invalid_argument", `The amendment ${problem} Nothing was recorded.`);
  if (extensions.localEffects.some(({ definition }) => definition.type === type))
    throw refuse(`is of ${type}, whose params the ledger works out. Approve, decline or deny it.`);
  const names = isObject(changes) ? Object.keys(changes) : [];
  if (names.length === 0) throw refuse("names no param. Give params such as { cents: 4000 }.");
  const hidden = names.find((name) => secret?.includes(name));
  if (hidden) throw refuse(`names ${hidden}, which is secret, and so cannot be changed.`);

  const blueprint = registry.get(type);
  const parsed = blueprint && withParams(blueprint, effect, changes);
  const stray = names.find((name) => !Object.hasOwn(params, name));
  if (stray !== undefined && (!parsed || parsed.problems))
    throw refuse(
      `names ${stray}, which is no param of this ${type}.${didYouMean(stray, Object.keys(params))}`,
    );
  if (parsed?.problems)
    throw refuse(`is not valid: ${parsed.problems.map(({ message }) => message).join(" ")}`);
  const odd = parsed ? undefined : names.find((name) => kindOf(changes[name]) !== kindOf(params[name]));
  if (odd !== undefined)
    throw refuse(`must give ${odd} in the form that it has now: ${clip(JSON.stringify(params[odd]))}.`);

  const merged = { ...params, ...changes };
  const amended = parsed ?? { ...effect, params: merged, fingerprint: fingerprintOf(type, merged) };
  if (amended.fingerprint === effect.fingerprint)
    throw refuse("changes nothing. Approve the request instead.");
  return amended;
}

function kindOf(value: Json | undefined): string {
  if (Array.isArray(value)) return "list";
  return isObject(value) ? Object.keys(value).sort().join() : typeof value;
}
