import { type AttemptRecord, clip, freezeJson, isObject, type Json, type Outlook } from "@sprag/core";
import type { Inquiry } from "@sprag/kernel";
import type { Engine } from "../engine/engine.js";
import type { LocalCheck } from "../engine/extensions.js";
import type { ValidCall } from "./prepare.js";
import type { Prior } from "./prior.js";
import { readBack, readState, type State, safeText, shortfall } from "./read-back.js";

/** What was read of a call's target before the decision. */
export interface PreRead extends Pick<Inquiry, "readError" | "expectError"> {
  /** The state for rules, secrets included. */
  readonly before: Json;
  /** The same for each part. */
  readonly ofParts?: readonly Json[];
  /** The states as they may be stored. */
  readonly outlook: Outlook;
  readonly readsBack: boolean;
  readonly alreadyTrue: boolean;
  /** The earlier attempt at the same effect still shows. */
  readonly stillTrue: boolean;
}

export const NOTHING_READ: PreRead = {
  before: null,
  outlook: {},
  readsBack: false,
  alreadyTrue: false,
  stillTrue: false,
};

/** For a call that its name decides. Should that ever be wrong, the call is blocked and not run blind. */
const SKIPPED: PreRead = { ...NOTHING_READ, readError: "The target was not read. Try again." };

/** Reads a call's target, outside any transaction. A failure is passed on, for the decision to weigh in its turn. */
export async function readBefore(
  engine: Engine,
  call: ValidCall,
  prior: Prior,
  attemptId: string,
): Promise<PreRead> {
  if (call.isRead) return NOTHING_READ;
  if (call.local || prior.isDecidedByName) return SKIPPED;
  const stillTrue = await stillShows(engine, call, prior.earlier);
  if (!call.blueprint.read && call.parts.length === 0) return { ...NOTHING_READ, stillTrue };
  try {
    const options = { idempotencyKey: attemptId, signal: call.context.signal };
    const ofParts: Json[] = [];
    // One at a time, so that a batch of a thousand does not flood its target.
    for (const part of call.parts)
      ofParts.push(
        part.blueprint.read ? (await readState(engine, part, call.record, options)).guarded : null,
      );
    if (!call.blueprint.read) return { ...NOTHING_READ, stillTrue, ofParts };
    return { ofParts, ...outlookFrom(call, await readState(engine, call, call.record, options), stillTrue) };
  } catch (error) {
    return {
      ...NOTHING_READ,
      stillTrue,
      readError: `The target could not be read, so nothing ran: ${safeText(call, error)}`,
    };
  }
}

/** The same for a local effect, whose target is the ledger. */
export function readOfLocal({ before, stillTrue, change }: LocalCheck): PreRead {
  return {
    before,
    stillTrue,
    readsBack: true,
    alreadyTrue: false,
    outlook: { before, ...(change && { expected: change.expected }) },
  };
}

const MAX_DESCRIPTION_LENGTH = 1000;

/** Adds the effect's own sentence. It is given only what may be stored, so it cannot quote a secret. */
export function described(call: ValidCall, read: PreRead): PreRead {
  const { blueprint, record, isRead } = call;
  if (!blueprint.describe || isRead || read.readError || read.expectError) return read;
  try {
    const sentence: unknown = blueprint.describe(record.effect.params, read.outlook.before ?? null);
    if (sentence instanceof Promise) sentence.catch(() => {}); // The error below reports it.
    if (typeof sentence !== "string") throw new TypeError("describe must return text, synchronously.");
    const description = clip(sentence, MAX_DESCRIPTION_LENGTH).toWellFormed();
    return { ...read, outlook: { description, ...read.outlook } };
  } catch (error) {
    return { ...read, expectError: `The effect could not be described: ${safeText(call, error)}` };
  }
}

async function stillShows(
  engine: Engine,
  call: ValidCall,
  earlier: AttemptRecord | undefined,
): Promise<boolean> {
  if (!earlier || earlier.claim.erased || call.onRepeat !== "replay") return false;
  const { status, claim, settlement } = earlier;
  if (!claim.readsBack) return true;
  const reading = { claim, ref: settlement?.ref, signal: call.context.signal };
  return status === "verified" && (await readBack(engine, call, reading)).read === "matches";
}

function outlookFrom(call: ValidCall, state: State, stillTrue: boolean): PreRead {
  const { blueprint, params, scrubber } = call;
  const before = state.guarded;
  const readsBack = Boolean(blueprint.expect || blueprint.check);
  const shown = scrubber.json(state.json);
  let expected: Json | undefined;
  try {
    expected = blueprint.expect && scrubber.json(expectation(blueprint.expect(params, before)));
  } catch (error) {
    const absent = before === null ? " The read found nothing: check that the target exists." : "";
    const expectError = `The expected state could not be worked out: ${safeText(call, error)}${absent}`;
    return { before, readsBack, stillTrue, alreadyTrue: false, outlook: { before: shown }, expectError };
  }
  const outlook = expected === undefined ? { before: shown } : { before: shown, expected };
  return {
    before,
    readsBack,
    stillTrue,
    outlook,
    alreadyTrue: readsBack && holdsAlready(call, state, expected),
  };
}

function expectation(given: unknown): Json {
  if (given === undefined)
    throw new TypeError(
      "expect returned nothing. Put an object in parentheses, as in () => ({ paid: true }).",
    );
  if (given instanceof Promise) {
    given.catch(() => {}); // The error below reports it.
    throw new TypeError("expect may not be async. Fetch what it needs in read.");
  }
  const expected = freezeJson(given);
  if (isObject(expected) && Object.keys(expected).length === 0 && Object.keys(Object(given)).length > 0) {
    throw new TypeError(
      "each of its properties is undefined, so any state would match. For an absent value, use null or check.",
    );
  }
  return expected;
}

function holdsAlready(call: ValidCall, state: State, expected: Json | undefined): boolean {
  try {
    return shortfall(call, state.guarded, expected, state).length === 0;
  } catch {
    // A check is written for the state after, and may throw on the one before: an absent record, say. That is
    // no pass. If it throws on the state after too, the outcome says so and is never `verified`.
    return false;
  }
}
