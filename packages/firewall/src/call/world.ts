import { type AttemptRecord, freezeJson, isObject, type Json, type Outlook } from "@sprag/core";
import type { Inquiry } from "@sprag/kernel";
import { readBack, readState, safeText, shortfall } from "../attempt/read-back.js";
import type { Survey } from "./local.js";
import type { ValidCall } from "./prepare.js";

/** What was found of a call's target before deciding. */
export interface World extends Pick<Inquiry, "unreadable" | "unworkable" | "capacity" | "ownersOnly"> {
  /** The state for rules, secrets included. */
  readonly before: Json;
  /** The states as they may be stored. */
  readonly outlook: Outlook;
  readonly readsBack: boolean;
  readonly alreadyTrue: boolean;
  /** The earlier attempt at the same effect still shows. */
  readonly stillTrue: boolean;
  readonly survey?: Survey;
}

const NOTHING: World = { before: null, outlook: {}, readsBack: false, alreadyTrue: false, stillTrue: false };

/** For a call that its key decides. Should that ever be wrong, it is blocked and not run blind. */
export const UNREAD: World = {
  ...NOTHING,
  unreadable: { code: "read_failed", message: "The target was not read. Try again." },
};

/** Reads a call's target, outside any transaction. A failure becomes a reason, for the decision to weigh in its turn. */
export async function readWorld(
  call: ValidCall,
  attemptId: string,
  earlier: AttemptRecord | undefined,
): Promise<World> {
  const { blueprint, record } = call;
  const stillTrue = await stillShows(call, earlier);
  if (!blueprint.read) return { ...NOTHING, stillTrue };
  try {
    return outlookFrom(call, await readState(call, record, attemptId), stillTrue);
  } catch (error) {
    const message = `The target could not be read, so nothing ran: ${safeText(call, error)}`;
    return { ...NOTHING, stillTrue, unreadable: { code: "read_failed", message } };
  }
}

async function stillShows(call: ValidCall, earlier: AttemptRecord | undefined): Promise<boolean> {
  if (!earlier || call.onRepeat !== "replay") return false;
  const { status, claim, settlement } = earlier;
  if (!claim.readsBack) return true;
  return status === "verified" && (await readBack(call, { claim, ref: settlement?.ref })).read === "matches";
}

function outlookFrom(call: ValidCall, before: Json, stillTrue: boolean): World {
  const { blueprint, params, scrubber } = call;
  const readsBack = Boolean(blueprint.expect || blueprint.check);
  const shown = scrubber.json(before);
  let expected: Json | undefined;
  try {
    expected = blueprint.expect && scrubber.json(expectation(blueprint.expect(params, before)));
  } catch (error) {
    const absent = before === null ? " The read found nothing: check that the target exists." : "";
    const message = `The expected state could not be worked out: ${safeText(call, error)}${absent}`;
    const unworkable = { code: "invalid_effect", field: "expect", message } as const;
    return { before, readsBack, stillTrue, alreadyTrue: false, outlook: { before: shown }, unworkable };
  }
  const outlook = expected === undefined ? { before: shown } : { before: shown, expected };
  return {
    before,
    readsBack,
    stillTrue,
    outlook,
    alreadyTrue: readsBack && holdsAlready(call, before, expected),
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

function holdsAlready(call: ValidCall, before: Json, expected: Json | undefined): boolean {
  try {
    return shortfall(call, before, expected, before).length === 0;
  } catch {
    // A check is written for the state after, and may throw on the one before: an absent record, say. That is
    // no pass. If it throws on the state after too, the outcome says so and is never `verified`.
    return false;
  }
}

/** The same for a local effect, whose world is the ledger. */
export function surveyedWorld(survey: Survey): World {
  const { before, stillTrue, ownersOnly, change } = survey;
  const world = { ...NOTHING, before, stillTrue, ownersOnly, survey, readsBack: true };
  return "apply" in change
    ? { ...world, outlook: { before, expected: change.expected } }
    : { ...world, outlook: { before }, capacity: change };
}
