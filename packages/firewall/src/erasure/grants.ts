import {
  type CallRecord,
  type Constraints,
  canonicalJson,
  effectsOf,
  type Grant,
  type HistoryEvent,
  type Json,
  paramAt,
} from "@sprag/core";
import { namesOf } from "@sprag/kernel";
import { grants, history, type Transaction } from "@sprag/ledger";
import { NOTHING, PAGE_SIZE, type Selection, type Taken } from "./select.js";

/**
 * Finds the grants that would give a target's values away: those that name it, and those that are pinned to a value
 * which its calls have and no other call has, such as a street. They go before the calls, which alone show this.
 */
export class GrantSelector {
  #grants: readonly Grant[] = [];
  /** The params that a grant pins, and for each pinned value whose calls have had it. */
  #params: readonly string[] = [];
  readonly #seenIn = new Map<string, "none" | "target" | "other">();

  constructor(private readonly target: string) {}

  /** It reads a page of history at a time, and selects nothing until the last. */
  async select(tx: Transaction, after = 0): Promise<Selection<number>> {
    if (after === 0) await this.#load(tx);
    const page = this.#seenIn.size > 0 ? await history.page(tx, { after, limit: PAGE_SIZE }) : [];
    for (const event of page) this.#see(callIn(event));
    const last = page[PAGE_SIZE - 1]?.seq;
    const events: Taken[] = [];
    for (const { seq, where } of last === undefined ? this.#grants : []) {
      if (!this.#givesAway(where)) continue;
      const event = await history.get(tx, seq);
      if (event?.type === "granted" && !event.erased) events.push(event);
    }
    return { events, copies: [], counts: { ...NOTHING, grants: events.length }, left: [], last };
  }

  async #load(tx: Transaction): Promise<void> {
    this.#grants = (await grants.all(tx)).filter(({ where }) => where);
    const pins = this.#grants.flatMap(({ where }) => pinsOf(where));
    this.#params = [...new Set(pins.map(([param]) => param))];
    for (const pin of pins) this.#seenIn.set(keyOf(pin), "none");
  }

  #see(call: CallRecord | undefined): void {
    const effects = call && !call.erased ? effectsOf(call) : [];
    const whose = effects.some(({ targets }) => targets.includes(this.target)) ? "target" : "other";
    for (const { params } of effects) {
      for (const param of this.#params) {
        const given = paramAt(params, param) ?? null;
        for (const value of Array.isArray(given) ? [given, ...given] : [given]) {
          const key = keyOf([param, value]);
          if ((this.#seenIn.get(key) ?? "other") !== "other") this.#seenIn.set(key, whose);
        }
      }
    }
  }

  #givesAway(where: Constraints | undefined): boolean {
    const { target } = this;
    const isName = (value: Json) =>
      typeof value === "string" &&
      target.endsWith(value) &&
      namesOf({ params: { value }, targets: [target] }).length > 0;
    return pinsOf(where).some((pin) => isName(pin[1]) || this.#seenIn.get(keyOf(pin)) === "target");
  }
}

type Pin = readonly [param: string, value: Json];

const keyOf = (pin: Pin) => canonicalJson(pin);

/** The values that constraints spell out. A flag says nothing of a customer, and nor does the currency of a bound. */
function pinsOf(where: Constraints = {}): Pin[] {
  return Object.entries(where)
    .filter(([param]) => !/(?:^|\.)currency$/.test(param))
    .flatMap(([param, { equals = null, oneOf = [] }]) =>
      [equals, ...oneOf].map((value): Pin => [param, value]),
    )
    .filter(([, value]) => value !== null && typeof value !== "boolean");
}

function callIn(event: HistoryEvent): CallRecord | undefined {
  if (event.type === "requested") return event.request;
  const isCall = event.type === "claimed" || event.type === "passed" || event.type === "blocked";
  return isCall && event.effect ? (event as CallRecord) : undefined;
}
