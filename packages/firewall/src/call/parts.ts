import {
  type AttemptRecord,
  type CallRecord,
  digestOf,
  type Effect,
  effectsOf,
  FieldError,
  foldersAbove,
  heldBy,
  isPlainPath,
  type Problem,
} from "@sprag/core";
import {
  asImplied,
  makeEffect,
  type Origin,
  originOf,
  type ReadOptions,
  readingsOf,
  sealReading,
} from "@sprag/effects";
import type { Inquiry } from "@sprag/kernel";
import { attempts, filings, spellingsOf, type Transaction } from "@sprag/ledger";
import type { Engine } from "../engine/engine.js";
import { fileWording, startOf } from "../owners/filing.js";
import { type Subject, subjectOf, trusted } from "./subject.js";

const MAX_PARTS = 1000;
const MAX_DEPTH = 8;

/** One effect that a call implies. `effect` is its stored form. */
export interface Part extends Subject {
  readonly effect: Effect;
  readonly readings: Inquiry["readings"];
  /** It counts only once the mission has acted on this path. */
  readonly onceChanged?: string;
}

/** All that an effect implies, and what those imply in turn. @throws FieldError, and whatever `implies` throws. */
export function partsOf(engine: Engine, whole: Effect, context: ReadOptions["context"]): Part[] {
  const { registry, extensions, options } = engine;
  const parts: Part[] = [];
  function collect(effect: Effect, depth: number): void {
    const { implies } = (originOf(effect) as Origin).blueprint;
    const given: unknown = implies ? implies(effect.params, context) : [];
    if (given instanceof Promise) given.catch(() => {}); // The error below reports it.
    if (!Array.isArray(given)) throw refusal("must give a list of effects, synchronously.");
    if (parts.length + given.length > MAX_PARTS || (depth > MAX_DEPTH && given.length > 0))
      throw refusal(
        `gives more than ${MAX_PARTS} parts, or nests them over ${MAX_DEPTH} deep. Do it in smaller calls.`,
      );
    for (const item of given) {
      const named = asImplied(item);
      const blueprint = named && registry.get(named.type);
      const part = blueprint ? makeEffect(blueprint, named.params) : trusted(engine, item);
      if (part.problems) throw notValid(part.type, part.problems);
      if (extensions.localEffects.some(({ definition }) => definition.type === part.type))
        throw refusal(`gives ${part.type}, which can only be called by itself.`);
      if (part.secret && !effect.secret)
        throw refusal(
          `gives ${part.type}, which has a secret. Name the param that holds it in this effect's secret.`,
        );
      const { readings, problems } = readingsOf(part, registry, named?.entries);
      if (problems) throw notValid(part.type, problems);
      parts.push({
        readings: readings.map((reading) => sealReading(reading, registry, options.secretKey)),
        onceChanged: named?.onceChanged,
        ...subjectOf(engine, part),
      });
      collect(part, depth + 1);
    }
  }
  collect(whole, 1);
  return parts;
}

const refusal = (problem: string) => new FieldError(["implies"], problem);

function notValid(type: string, problems: readonly Problem[]): FieldError {
  return refusal(`gives one ${type} that is not valid. ${problems.map(({ message }) => message).join(" ")}`);
}

export function recordOfParts(parts: readonly Part[]): Pick<CallRecord, "parts"> {
  return parts.length > 0 ? { parts: parts.map(({ effect }) => effect) } : {};
}

// A mission's attempts are filed under the fingerprints of their parts, and under the paths that they act on.
const shelfOf = (mission: string, name: string) => digestOf(["part", mission, name]);

export async function fileParts(tx: Transaction, { id, fence, claim }: AttemptRecord): Promise<void> {
  if (!claim.parts && !claim.effect.extents) return;
  const { fingerprints, targets } = heldBy(claim);
  const paths = effectsOf(claim).some(({ extents }) => extents) ? targets.filter(isPlainPath) : [];
  for (const name of [...fingerprints.slice(1), ...paths])
    await fileWording(tx, shelfOf(claim.mission, name), id, fence);
}

async function latestUnder(
  tx: Transaction,
  mission: string,
  name: string,
): Promise<AttemptRecord | undefined> {
  const found = await Promise.all(
    spellingsOf(tx, shelfOf(mission, name)).map((shelf) =>
      filings.find(tx, startOf(shelf), 0, async (id) => {
        const attempt = await attempts.get(tx, id);
        return attempt?.status === "failed" ? undefined : attempt;
      }),
    ),
  );
  return found.find(Boolean);
}

/** For some of a call's fingerprints: the attempt that had it as a part or, for one of its own parts, as its effect. */
export async function loadDoneBefore(
  tx: Transaction,
  { mission, effect }: CallRecord,
  fingerprints: readonly string[],
): Promise<Map<string, AttemptRecord>> {
  const found = await Promise.all(
    fingerprints.map(async (fingerprint) => {
      const attempt =
        (await latestUnder(tx, mission, fingerprint)) ??
        (fingerprint === effect.fingerprint ? undefined : await attempts.latest(tx, mission, fingerprint));
      return attempt ? [[fingerprint, attempt] as const] : [];
    }),
  );
  return new Map(found.flat());
}

/** A call without the parts that count only once its mission has changed a path, where it has not. */
export async function withPartsThatCount<Call extends { record: CallRecord; parts: readonly Part[] }>(
  engine: Engine,
  call: Call,
): Promise<Call> {
  const { parts: _, ...record } = call.record;
  const counts = await engine.read(record.scope, (tx) =>
    Promise.all(
      call.parts.map(async ({ onceChanged: path }) => {
        if (path === undefined) return true;
        const names = [path, ...foldersAbove(path)];
        return (await Promise.all(names.map((name) => latestUnder(tx, record.mission, name)))).some(Boolean);
      }),
    ),
  );
  const parts = call.parts.filter((_, index) => counts[index]);
  return { ...call, parts, record: { ...record, ...recordOfParts(parts) } };
}
