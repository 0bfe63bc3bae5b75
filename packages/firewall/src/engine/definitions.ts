import { type AttemptRecord, digestOf, type Effect, effectsOf, heldBy, type WithParts } from "@sprag/core";
import { markOf, restate } from "@sprag/effects";
import { keysOfCover } from "@sprag/kernel";
import { attempts, denials, filings, meta, type Transaction, WHOLE_LEDGER } from "@sprag/ledger";
import type { Engine } from "./engine.js";

/** Enough for the kinds of worker that share a ledger, and the versions of each that a rollback may bring back. */
const MAX_REMEMBERED = 32;

/** A stored effect as this worker would make it, or `undefined` if that is the same. */
export function restated({ registry, extensions }: Engine, effect: Effect): Effect | undefined {
  const isLocal = extensions.localEffects.some(({ definition }) => definition.type === effect.type);
  const blueprint = isLocal ? undefined : registry.get(effect.type);
  return blueprint && restate(blueprint, effect);
}

/**
 * The first worker to open a ledger with new definitions files each standing denial and open attempt under what those
 * make of it, so that a call finds them however its effect is now spelt.
 */
export async function fileUnderNewDefinitions(engine: Engine): Promise<void> {
  if (!engine.options.effects) return;
  const mark = markOfDefinitions(engine);
  let seen = await engine.read(WHOLE_LEDGER, meta.definitionsSeen);
  if (!seen.marks.includes(mark)) {
    const scopes = await engine.read(WHOLE_LEDGER, (tx) =>
      Promise.all([denials.scopesWithStanding(tx), attempts.scopesWithOpen(tx)]),
    );
    let filedAttempts = 0;
    for (const scope of new Set(scopes.flat())) filedAttempts += await fileScope(engine, scope);
    seen = await engine.write(WHOLE_LEDGER, async (tx) => {
      const { marks, hasRestatedAttempts } = await meta.definitionsSeen(tx);
      const now = {
        marks: [...marks, mark].slice(-MAX_REMEMBERED),
        hasRestatedAttempts: hasRestatedAttempts || filedAttempts > 0,
      };
      await meta.setDefinitionsSeen(tx, now);
      return now;
    });
  }
  engine.hasRestatedAttempts = seen.hasRestatedAttempts;
}

/** What a schema does to a value cannot be seen, so the policy's version stands in for that. */
function markOfDefinitions({ registry, policy }: Engine): string {
  const each = registry.types.toSorted().map((type) => {
    const blueprint = type.endsWith("*") ? undefined : registry.get(type);
    return [type, blueprint ? markOf(blueprint).params : "", String(blueprint?.target)];
  });
  return digestOf([policy.version, each]).slice(0, 16);
}

/** It gives how many attempts it filed. The effects are made anew before the scope's lock is taken. */
async function fileScope(engine: Engine, scope: string): Promise<number> {
  const [standing, open] = await engine.read(scope, (tx) =>
    Promise.all([denials.standing(tx), attempts.open(tx)]),
  );
  const changed = <Stored>(list: readonly Stored[], callOf: (stored: Stored) => WithParts) =>
    list.flatMap((stored) =>
      effectsOf(callOf(stored)).flatMap((one) => {
        const effect = restated(engine, one);
        return effect ? { stored, effect } : [];
      }),
    );
  const changedDenials = changed(
    standing.filter(({ erased }) => !erased),
    (denial) => denial,
  );
  const changedAttempts = changed(open, ({ claim }) => claim);
  if (changedDenials.length + changedAttempts.length === 0) return 0;
  await engine.write(scope, async (tx) => {
    for (const { stored, effect } of changedDenials) {
      const row = await denials.get(tx, stored.id);
      // An erasure may have come between, and these keys hold its values.
      if (row?.denial.erased) continue;
      await denials.file(tx, stored, keysOfCover({ effect, cover: "target" }), row?.lifted === false);
    }
    for (const { stored, effect } of changedAttempts)
      for (const shelf of shelvesOf({ effect }))
        await filings.add(tx, { shelf, term: stored.id, bound: 0, seq: 0 }, stored.id);
  });
  return changedAttempts.length;
}

function shelvesOf(call: WithParts): string[] {
  const { fingerprints, targets } = heldBy(call);
  return [
    ...fingerprints.map((fingerprint) => `restated effect:${fingerprint}`),
    ...targets.map((target) => `restated target:${target}`),
  ];
}

/** The unresolved attempts that earlier definitions made, and that are on what is now this call's effects or targets. */
export async function restatedAttemptsOn(
  engine: Engine,
  tx: Transaction,
  call: WithParts,
): Promise<AttemptRecord[]> {
  if (!engine.hasRestatedAttempts) return [];
  const ids = new Set((await Promise.all(shelvesOf(call).map((shelf) => filings.list(tx, shelf)))).flat());
  const found = await Promise.all([...ids].map((id) => attempts.get(tx, id)));
  return found.flatMap((attempt) =>
    attempt?.status === "running" || attempt?.status === "unknown" ? attempt : [],
  );
}
