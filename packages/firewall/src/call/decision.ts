import type { CallRecord } from "@sprag/core";
import {
  decide,
  type Facts,
  type Inquiry,
  type Kind,
  type Loaded,
  type MissionPast,
  type Needs,
  needsOf,
  ruleInput,
  type Verdict,
} from "@sprag/kernel";
import { blocks, type missions, requests, type Transaction } from "@sprag/ledger";
import type { Engine } from "../engine/engine.js";
import type { LocalCheck } from "../engine/extensions.js";
import { checkAmounts } from "../holds/amounts.js";
import { breakersHold } from "../holds/breakers.js";
import { limitsHold } from "../holds/limits.js";
import { recordedAmong, statesHold } from "../holds/states.js";
import { findGrant, loadErasedDenials } from "../owners/filing.js";
import type { OwnerRecords } from "../owners/records.js";
import { loadDoneBefore } from "./parts.js";
import type { ValidCall } from "./prepare.js";
import { type Prior, priorFacts } from "./prior.js";
import { described, type PreRead, readOfLocal } from "./read.js";
import { loadDenials, loadSameWording } from "./versions.js";

/** A verdict, with all that it was reached from. */
export interface Decision {
  readonly verdict: Verdict;
  readonly inquiry: Inquiry;
  readonly facts: Facts;
  readonly prior: Prior;
  readonly read: PreRead;
  readonly local?: LocalCheck;
  readonly owners: OwnerRecords;
}

/** Where facts come from. */
interface Source {
  readonly engine: Engine;
  readonly tx: Transaction;
  readonly owners: OwnerRecords;
  readonly call: CallRecord;
  readonly prior: Prior;
  readonly flags: missions.Flags;
  /** The call's wording, if attempts are filed under it. */
  readonly wording: string | undefined;
}

const NONE_DONE: Loaded["doneBefore"] = new Map();

/** How each kind of fact is loaded. Each goes by index, so that its cost does not grow with history. */
const LOADERS: {
  [Name in Kind]: (source: Source, need: Needs[Name]) => Loaded[Name] | Promise<Loaded[Name]>;
} = {
  policyVersion: ({ tx }) => tx.highestPolicyVersion,
  signedOwners: ({ owners }) => owners.keys !== undefined,
  missionClosed: ({ owners, call }) => owners.isClosed(call.mission),
  denials: ({ engine, tx, owners, call }, search) => loadDenials(engine, tx, owners, call, search),
  erasedDenials: ({ tx, owners, call }, keys) =>
    keys ? loadErasedDenials(tx, owners, call.mission, keys) : [],
  sameWording: ({ engine, tx, call, prior, wording }) =>
    wording && !prior.earlier ? loadSameWording(engine, tx, call, wording) : [],
  unverifiedAttempts: ({ owners, call, prior }) => owners.unverifiedAttempts(prior.open, call),
  // A fingerprint that nothing has ever held has no attempt to look for.
  doneBefore: ({ tx, call, prior }, fingerprints) =>
    prior.holds.some(({ isTarget, version }) => !isTarget && version > 0)
      ? loadDoneBefore(tx, call, fingerprints)
      : NONE_DONE,
  claimedAuthority: ({ owners }, attempt) => (attempt ? owners.authorityOf(attempt) : "ended"),
  counters: ({ tx, call }, draws) => limitsHold.load(tx, draws, call.mission),
  circuits: ({ tx, call }, circuits) => breakersHold.load(tx, circuits, call.mission),
  sightings: ({ engine, tx, call }, values) =>
    values && engine.sources?.reader.find(tx, call.mission, values),
  states: ({ tx, call }, states) => statesHold.load(tx, states, call.mission),
  allowance: ({ engine, tx, call }, id) =>
    engine.extensions.obligations.allowances.load(tx, id, call.mission),
  // An owner approved for as long as the request's row said, and a row is no authority on that.
  requests: async ({ engine, owners, call }) =>
    (await owners.requestsFor(call)).map((request) => ({
      ...request,
      approvalTtlMs: Math.min(request.approvalTtlMs, engine.policy.approvalTtlMs),
    })),
  endedRequests: ({ tx, call, flags }) =>
    flags.hasRequests || flags.hasEndedRequests
      ? requests.endedFor(tx, call.mission, call.effect.fingerprint)
      : [],
  async blocks({ tx, owners, call: { mission } }, wanted) {
    if (!wanted) return [];
    const [all, acknowledgedAt] = await Promise.all([
      blocks.byPolicy(tx, mission),
      owners.acknowledgedAt(mission),
    ]);
    const found = all.filter(({ code, seq }) => code === "precondition" || seq > acknowledgedAt);
    return Promise.all(
      found.map(async (block) => ({ recorded: await recordedAmong(tx, mission, block.missing), ...block })),
    );
  },
};

/**
 * Loads the facts that the checks ask for, in one round, and has the kernel decide. A grant is looked for only where
 * the verdict says that one would help. It writes nothing.
 */
export async function decideIn(
  engine: Engine,
  tx: Transaction,
  call: ValidCall,
  prior: Prior,
  given: PreRead,
  flags: missions.Flags,
): Promise<Decision> {
  const owners = await engine.owners.recordsIn(tx, call.local || prior.open.length > 0 ? undefined : flags);
  const local = await call.local?.check(tx, call.record, owners);
  const read = described(call, local ? readOfLocal(local) : given);
  const past = readsPast(engine) ? await pastOf(engine, tx, owners, call.record.mission) : undefined;
  const inquiry = inquiryOf(engine, call, read, tx.now, local, past, {
    hasErasures: tx.aliases.inUse,
    hasNoDenials: !owners.mayHaveDenials,
  });
  const known = priorFacts(call, prior, read.stillTrue);
  const { needs, faults } = needsOf(inquiry, known);

  const source = {
    engine,
    tx,
    owners,
    call: call.record,
    prior,
    flags,
    wording: flags.hasSameWording ? call.wording : undefined,
  };
  const kinds = Object.keys(needs) as Kind[];
  // Reads that are made together share a round trip.
  const loaded = await Promise.all(
    kinds.map(<Name extends Kind>(kind: Name) => LOADERS[kind](source, needs[kind] as Needs[Name])),
  );
  // Each is assigned, since a spread of `Object.fromEntries` would take as long as the decision.
  const byKind: Partial<Record<keyof Facts, unknown>> = { prior: known, faults };
  for (const [index, kind] of kinds.entries()) byKind[kind] = loaded[index];
  const facts = byKind as Facts;
  const decision = { verdict: decide(inquiry, facts), inquiry, facts, prior, read, local, owners };

  const { wantedGrant } = decision.verdict;
  const grant =
    wantedGrant !== undefined &&
    flags.grantsEndAt > tx.now &&
    (await findGrant(tx, owners, wantedGrant.call, wantedGrant));
  if (!grant) return decision;
  const granted = { grant, ...facts };
  return { ...decision, facts: granted, verdict: decide(inquiry, granted) };
}

export const readsPast = ({ policy: { reads } }: Engine): boolean => reads.seen || reads.blocked;

/** It is loaded before the other facts, because a limit's or a state's function may read it to say which it needs. */
async function pastOf(
  { policy: { reads }, sources }: Engine,
  tx: Transaction,
  owners: OwnerRecords,
  mission: string,
): Promise<Partial<MissionPast>> {
  const [seen, blocked] = await Promise.all([
    reads.seen && sources?.seen(tx, mission),
    reads.blocked && unacknowledged(tx, owners, mission),
  ]);
  return { ...(seen && { seen }), ...(blocked && { blocked: Object.freeze(blocked) }) };
}

/** The names of what has blocked in a mission since an owner last acknowledged it. */
export async function unacknowledged(
  tx: Transaction,
  owners: OwnerRecords,
  mission: string,
): Promise<string[]> {
  const [causes, acknowledgedAt] = await Promise.all([
    blocks.causes(tx, mission),
    owners.acknowledgedAt(mission),
  ]);
  return [...new Set(causes.filter(({ seq }) => seq > acknowledgedAt).map(({ name, code }) => name || code))];
}

const NO_FACTS = Object.freeze({});

export function inquiryOf(
  { policy, registry, owners }: Engine,
  call: ValidCall,
  read: PreRead,
  now: number,
  local?: LocalCheck,
  past?: Partial<MissionPast>,
  { hasErasures, hasNoDenials }: Pick<Inquiry, "hasErasures" | "hasNoDenials"> = {},
): Inquiry {
  const { record, params, blueprint } = call;
  const facts = call.context.facts ?? NO_FACTS;
  return {
    policy,
    call: record,
    input: ruleInput(record, { params, before: read.before, facts, now }, past),
    readings: call.readings,
    trespass: call.trespass,
    parts: call.parts.map((part, index) => ({
      part: part.effect,
      input: ruleInput(
        { ...record, effect: part.effect },
        { params: part.params, before: read.ofParts?.[index] ?? null, facts, now },
        past,
      ),
      readings: part.readings,
      onRepeat: part.blueprint.onRepeat ?? "replay",
      isUnmapped: registry.isUnmapped(part.effect.type),
      scrub: (text) => call.scrubber.text(part.scrubber.text(text)),
      uses: () => checkAmounts("uses", part.blueprint.uses?.(part.params) ?? {}),
    })),
    outlook: read.outlook,
    onRepeat: call.onRepeat,
    isUnmapped: registry.isUnmapped(record.effect.type),
    askedIn: call.requestId ?? call.askedIn,
    signedOwners: owners.known?.owners,
    repeatable: blueprint.repeatable,
    scrub: call.scrubber.text,
    isRead: call.isRead,
    exactKey: call.exactKey,
    ask: call.ask,
    idempotentForMs: call.keyless ? undefined : blueprint.idempotent?.forMs,
    readError: read.readError,
    expectError: read.expectError,
    uses: () => checkAmounts("uses", blueprint.uses?.(params) ?? {}),
    evaluatedAt: call.basis,
    hasErasures,
    hasNoDenials,
    local,
  };
}
