import { durationMs, type Keyed, type Settlement, stillLasts } from "@sprag/core";
import type { RecordedState } from "./facts.js";
import type { Inquiry } from "./inquiry.js";

export function includes(states: readonly Keyed[], { name, key }: Keyed): boolean {
  return states.some((state) => state.name === name && state.key === key);
}

/** The first of each name and key. */
export function distinct<Some extends Keyed>(all: readonly Some[]): Some[] {
  const seen = new Set<string>();
  return all.filter(({ name, key }) => seen.size < seen.add(`${name}\0${key}`).size);
}

/** The states that have neither lapsed nor been used up, other than by the attempt `own`. */
export function unspentStates(
  { policy, input }: Inquiry,
  recorded: readonly RecordedState[],
  own?: string,
): RecordedState[] {
  return recorded.filter(
    ({ name, at, consumedBy = own }) =>
      consumedBy === own &&
      stillLasts(input.now, at, durationMs(policy.states.get(name)?.ttl) ?? Number.POSITIVE_INFINITY),
  );
}

/** The states that hold now. What the attempt `own` has consumed or suspended still holds for that attempt. */
export function heldStates(
  inquiry: Inquiry,
  recorded: readonly RecordedState[],
  own?: string,
): RecordedState[] {
  return unspentStates(inquiry, recorded, own).filter(({ suspendedBy }) =>
    suspendedBy.every((id) => id === own),
  );
}

/** Only an independent read establishes a state, unless its step trusts the tool's word about the very call. */
export function didEstablish({ status, reply, inputDiffered }: Settlement, trustReply: boolean): boolean {
  return status === "verified" || (trustReply && status === "unverified" && reply === "ok" && !inputDiffered);
}
