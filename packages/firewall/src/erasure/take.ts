import {
  type CallRecord,
  type Claim,
  type Denial,
  erasedDenial,
  erasedEvent,
  erasedGrant,
  erasedRequest,
} from "@sprag/core";
import { keyOfCall, keyOfWords, keysToFile, remainsOf } from "@sprag/kernel";
import {
  aliasOf,
  attempts,
  blocks,
  breakers,
  cursors,
  denials,
  erasures,
  grants,
  limits,
  marks,
  requests,
  states,
  type Transaction,
  unconsumed,
} from "@sprag/ledger";
import { recordDue } from "../engine/deadlines.js";
import { endGrant, unfileDenial } from "../owners/filing.js";
import { holdsOf } from "../owners/signed-attempts.js";
import type { Taken } from "./select.js";

/** An event, with the JSON that is left of it. What is left of a denial depends on other rows, and is not known yet. */
export type Prepared =
  | { readonly event: Extract<Taken, { type: "denied" }>; readonly left?: undefined }
  | { readonly event: Exclude<Taken, { type: "denied" }>; readonly left: string };

/** The part of taking an event that needs no lock. */
export function prepare(tx: Transaction, event: Taken): Prepared {
  if (event.type === "denied") return { event };
  return { event, left: JSON.stringify(erasedEvent(event, (fingerprint) => aliasOf(tx, fingerprint))) };
}

/** Erases events, with the rows that repeat them. What later calls must still find is moved to its alias. */
export class Taker {
  readonly #alias = (fingerprint: string): string => aliasOf(this.tx, fingerprint);
  /** The breakers and states that open attempts will settle. Their rows must stay where those can find them. */
  #inUse: Promise<Set<string>> | undefined;

  /** `number` is that of the record which lists the events. */
  constructor(
    private readonly tx: Transaction,
    private readonly number: number,
    private readonly areOwnersSigned: boolean,
  ) {}

  async take({ event, left }: Prepared): Promise<void> {
    const { tx } = this;
    if (left === undefined) return this.#denial({ ...event.denial, seq: event.seq });
    if (event.type === "claimed") await this.#attempt(event, event.seq);
    if (event.type === "requested") await this.#request(event.request.id);
    if (event.type === "blocked" && event.effect)
      await blocks.erase(tx, (event as CallRecord).mission, event.effect, event.reasons);
    if (event.type === "granted") {
      await endGrant(tx, event.grant);
      await grants.replace(tx, erasedGrant(event.grant));
    }
    if (event.type === "settled") await erasures.emptyReceipt(tx, this.number, event.seq);
    await erasures.replaceEvent(tx, this.number, event.seq, left);
  }

  async #attempt(claim: Claim, seq: number): Promise<void> {
    const { tx } = this;
    const { attemptId, mission, actor, at, holdings, effect, wouldHaveStopped = [] } = claim;
    await attempts.erase(tx, attemptId, effect.fingerprint);
    for (const hold of this.areOwnersSigned ? holdsOf(claim) : [])
      for (const kind of ["claimed", "unknown", "checked"] as const)
        await marks.remove(tx, [kind, hold], seq);
    if (wouldHaveStopped.length > 0) await blocks.erase(tx, mission, undefined, wouldHaveStopped);

    const isValue = ({ key }: { key: string }) => key !== "" && key !== mission && key !== actor;
    for (const counter of (holdings.limits ?? []).filter(isValue))
      await limits.erase(tx, { at, attemptId, ...counter });
    for (const circuit of (holdings.breakers ?? []).filter(isValue))
      if (await this.#isFree("", circuit)) await breakers.erase(tx, circuit);
    for (const state of [...(holdings.establishes ?? []), ...(holdings.consumes ?? [])]) {
      if (!(await this.#isFree(mission, state))) continue;
      await states.erase(tx, mission, state);
      await unconsumed.erase(tx, mission, { ...state, attemptId });
    }
  }

  async #isFree(mission: string, { name, key }: { name: string; key: string }): Promise<boolean> {
    const nameOf = (within: string) => (row: { name: string; key: string }) =>
      JSON.stringify([within, row.name, row.key]);
    this.#inUse ??= attempts
      .open(this.tx)
      .then(
        (open) =>
          new Set(
            open.flatMap(({ claim: { mission, holdings } }) => [
              ...(holdings.breakers ?? []).map(nameOf("")),
              ...[...(holdings.establishes ?? []), ...(holdings.consumes ?? [])].map(nameOf(mission)),
            ]),
          ),
      );
    return !(await this.#inUse).has(nameOf(mission)({ name, key }));
  }

  async #request(id: string): Promise<void> {
    const { tx } = this;
    await recordDue(tx, id);
    const request = await requests.get(tx, id);
    if (!request || request.erased) return;
    await requests.erase(tx, request, erasedRequest(request, this.#alias));
    await cursors.forget(tx, id);
  }

  async #denial(denial: Denial): Promise<void> {
    const { tx } = this;
    const { keys, terms } = remainsOf(denial);
    const call = await requests.get(tx, denial.requestId);
    const ofCall =
      call && !call.erased ? [keyOfCall(call), keyOfWords(call)].filter((key) => key !== undefined) : [];
    await unfileDenial(tx, denial);
    const hashes = await denials.erase(tx, denial, [...keysToFile(denial), ...ofCall, ...keys]);
    const left = erasedDenial(denial, this.#alias, { hashes, ...terms });
    await denials.replace(tx, left);
    const event = { type: "denied", denial: left, erased: true };
    await erasures.replaceEvent(tx, this.number, denial.seq, JSON.stringify(event));
  }
}
