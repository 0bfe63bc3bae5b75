import type { Keyed } from "@sprag/core";
import {
  type CompiledPolicy,
  currentStates,
  type Facts,
  type HeldState,
  type Inquiry,
  keysToLookUp,
  type Needs,
  needsOf,
  ruleInput,
  type Usage,
} from "@sprag/kernel";
import {
  blocks,
  breakers,
  denials,
  grants,
  limits,
  missions,
  requests,
  type Session,
  states,
  type Transaction,
} from "@sprag/ledger";
import { isLive } from "../attempt/recover.js";
import type { Engine } from "../engine.js";
import { underOwners } from "../owner/facts.js";
import type { Roster } from "../owner/roster.js";
import { checkAllowance } from "../portfolio/allowance.js";
import type { ValidCall } from "./prepare.js";

import { isUntouched, type Traces } from "./traces.js";
import type { World } from "./world.js";

/** Everything that `decide` is given for one call. */
export interface Case {
  readonly inquiry: Inquiry;
  readonly facts: Facts;
  /** What the call would draw on its obligation's allowance. */
  readonly uses?: Readonly<Record<string, number>>;
  /** The signed owners that the facts were checked against. */
  readonly roster?: Roster;
}

const NO_FACTS = Object.freeze({});

/** Loads what bears on one call, by index. Its cost does not grow with history. `flags` must be from this transaction. */
export async function gather(
  tx: Transaction,
  engine: Engine,
  call: ValidCall,
  traces: Traces,
  world: World,
  flags?: missions.Flags,
): Promise<Case> {
  const { policy, keyring } = engine;
  if (keyring.isDue) await keyring.refresh(tx);
  const { record } = call;
  const { mission, effect } = record;
  const input = ruleInput({
    params: call.params,
    before: world.before,
    target: effect.targets,
    actor: record.actor,
    mission,
    facts: call.context.facts ?? NO_FACTS,
    tool: record.tool,
    now: tx.now,
  });
  const needs = needsOf(policy, effect.type, input, effect.secret && call.scrubber.text);
  // Reads that are made together share a round trip.
  const [{ closed, hasDenials, grantsEndAt, hasRequests }, usage, circuits] = await Promise.all([
    flags ?? flagsOf(tx, call),
    usageOf(tx, needs),
    together(needs.circuits, async (circuit) => ({ ...circuit, ...(await breakers.get(tx, circuit)) })),
  ]);
  const allowance = await checkAllowance(tx, policy, call);
  const { earlier } = traces;
  const { requires, establishes, upstream } = needs.states;

  const inquiry: Inquiry = {
    call: record,
    input,
    outlook: world.outlook,
    onRepeat: call.onRepeat,
    idempotentForMs: call.keyless ? undefined : call.blueprint.idempotent?.forMs,
    unreadable: world.unreadable,
    unworkable: world.unworkable,
    evaluatedAt: world.survey?.versions && call.basis,
    capacity: world.capacity ?? allowance.refusal,
    ownersOnly: world.ownersOnly,
    byDefault: world.survey?.byDefault,
    withheld: world.survey?.withheld !== undefined,
  };
  const facts: Facts = {
    now: tx.now,
    basis: { policy: policy.version, ...world.survey?.versions },
    highestPolicyVersion: tx.highestPolicyVersion,
    missionClosed: closed,
    keyed: traces.keyed,
    earlier: earlier && {
      attempt: earlier,
      untouched: isUntouched(traces, earlier),
      stillTrue: world.stillTrue,
    },
    unresolved: traces.open.filter((attempt) => !isLive(attempt, tx.now)),
    denials: hasDenials ? await denials.lookUp(tx, mission, keysToLookUp(effect)) : [],
    standingBlocks: effect.opaque ? await standingBlocks(tx, policy, mission) : [],
    requests: hasRequests ? await requests.openFor(tx, mission, effect.fingerprint) : [],
    grants: grantsEndAt > tx.now ? await grants.live(tx) : [],
    needs,
    usage,
    circuits,
    states: await heldStates(tx, policy, mission, [...requires, ...establishes, ...upstream]),
  };
  const found = { inquiry, facts, uses: allowance.uses };
  return underOwners(engine, tx, found, traces, world);
}

export function flagsOf(session: Session, { record }: ValidCall): Promise<missions.Flags> {
  return missions.survey(session, record.mission, record.effect.fingerprint);
}

function together<Item, T>(items: readonly Item[], load: (item: Item) => Promise<T>): Promise<T[]> {
  return Promise.all(items.map(load));
}

function usageOf(tx: Transaction, { draws }: Needs): Promise<Usage[]> {
  return together(draws, async (draw) => {
    const used = await limits.used(tx, draw);
    const excess = used + draw.amount - draw.max;
    const fitsAt = excess > 0 && draw.amount <= draw.max ? await limits.freedAt(tx, draw, excess) : undefined;
    return { used, fitsAt, ...draw };
  });
}

async function heldStates(
  tx: Transaction,
  policy: CompiledPolicy,
  mission: string,
  wanted: readonly Keyed[],
): Promise<HeldState[]> {
  const recorded = await together(wanted, (state) => states.held(tx, mission, state));
  return currentStates(
    policy,
    recorded.filter((state) => state !== undefined),
    tx.now,
  );
}

/** A block by a rule stands for the whole mission. One for a missing state stands while the state is missing. */
async function standingBlocks(
  tx: Transaction,
  policy: CompiledPolicy,
  mission: string,
): Promise<Facts["standingBlocks"]> {
  const standing = await together(
    await blocks.byPolicy(tx, mission),
    async ({ code, name, seq, missing }) => {
      if (code === "rule") return [{ seq, name, reason: "rule" as const }];
      const held = await heldStates(tx, policy, mission, missing);
      return held.filter(({ suspended }) => !suspended).length < missing.length
        ? [{ seq, name, reason: "precondition" as const }]
        : [];
    },
  );
  return standing.flat();
}
