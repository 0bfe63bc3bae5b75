import type { CallRecord, Claim, Denial } from "@sprag/core";
import { type Blueprint, makeEffect, markOf } from "@sprag/effects";
import { eachDenied, keyOfCall, keyOfWords, type Loaded, type Needs } from "@sprag/kernel";
import { attempts, denials, type Transaction } from "@sprag/ledger";
import { restated } from "../engine/definitions.js";
import type { Engine } from "../engine/engine.js";
import { latestOn } from "../owners/filing.js";
import type { OwnerRecords } from "../owners/records.js";

// What the ledger holds may have been written under another version of an effect, older or newer than this worker's.

/** The denials that may bear on a call, each with its effect or one of its parts as this worker would make it. */
export async function loadDenials(
  engine: Engine,
  tx: Transaction,
  owners: OwnerRecords,
  call: CallRecord,
  { effects, ...keys }: Needs["denials"],
): Promise<Loaded["denials"]> {
  if (!owners.mayHaveDenials) return [];
  const { mission } = call;
  const under = (key: string | undefined) =>
    owners.denialsUnder(mission, { all: key ? [key] : [], newest: [] });
  const [ofCall, ofWords, ...others] = await Promise.all([
    under(keyOfCall(call)),
    under(keyOfWords(call)),
    owners.denialsUnder(mission, keys),
    ...effects.map((effect) => owners.constrainedDenials(mission, effect)),
  ]);
  const found = [
    ...new Map([...ofCall, ...ofWords, ...others.flat()].map((denial) => [denial.seq, denial])).values(),
  ];
  return Promise.all(
    found
      .filter(({ erased }) => !erased)
      .sort((left, right) => left.seq - right.seq)
      .flatMap(eachDenied)
      .map(async (denial) => ({
        isOfCall: ofCall.some(({ seq }) => seq === denial.seq),
        hasSameWords: ofWords.some(({ seq }) => seq === denial.seq),
        restated: restated(engine, denial.effect),
        ...(denial.amendment && (await fateOfAmendment(tx, owners, denial))),
        ...denial,
      })),
  );
}

/** What the model is told of an amendment. It decides nothing. */
async function fateOfAmendment(tx: Transaction, owners: OwnerRecords, denial: Denial) {
  const amendedAgain = (await denials.amending(tx, denial.requestId)).at(-1);
  const { amendment } = amendedAgain ?? denial;
  return { amendedAgain, amendmentStatus: amendment && (await owners.request(amendment.requestId))?.status };
}

/** The latest attempts that were made in the same words. */
export async function loadSameWording(
  engine: Engine,
  tx: Transaction,
  { effect: { type } }: CallRecord,
  wording: string,
): Promise<Loaded["sameWording"]> {
  const found = await Promise.all((await latestOn(tx, wording)).map((id) => attempts.get(tx, id)));
  return found
    .filter((attempt) => attempt !== undefined)
    .map((attempt) => ({ attempt, isOutdated: isOutdated(engine, attempt.claim, type) }));
}

/** Whether a claim's effect was made by another definition or mapping than the one that now gives `type`. */
export function isOutdated(
  engine: Engine,
  { erased, effect, definition, basis }: Claim,
  type: string,
): boolean {
  if (erased) return true;
  const blueprint = engine.registry.get(effect.type);
  if (!blueprint || (definition && definition.params !== markOf(blueprint).params)) return true;
  if (effect.type === type ? basis.policy !== engine.policy.version : engine.registry.isUnmapped(effect.type))
    return true;
  return restated(engine, effect) !== undefined;
}

/** Why this worker's definition may not judge what a claim did. Another check is trusted only from a newer policy. */
export function whyUnfitToJudge(
  { policy, options }: Engine,
  blueprint: Blueprint,
  claim: Claim,
): string | undefined {
  const { definition, basis, effect, readsBack, expected } = claim;
  const own = markOf(blueprint);
  if (!blueprint.read || (readsBack && expected === undefined && !blueprint.check))
    return "The effect's definition no longer has the read or check that it was claimed with.";
  if (options.policy && policy.version < basis.policy)
    return "The target was not read back, because the attempt was claimed under a newer policy than this worker's.";
  if (!definition) return undefined;
  if (definition.check !== own.check && policy.version <= basis.policy)
    return "The target was not read back, because the attempt was claimed with another check than this worker's.";
  return definition.params !== own.params && !effect.secret && makeEffect(blueprint, effect.params).problems
    ? "The target was not read back, because this worker's definition does not take the params that were claimed."
    : undefined;
}
