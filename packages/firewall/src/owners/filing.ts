import {
  type ApprovalRequest,
  type CallRecord,
  type Constraints,
  type Denial,
  type Effect,
  effectsOf,
  type Grant,
  matchesType,
} from "@sprag/core";
import {
  ANY_TERM,
  covers,
  type DenialKeys,
  eachDenied,
  grantCovers,
  isWantedGrant,
  keyOfCall,
  keyOfType,
  keyOfWords,
  keysOfCover,
  keysOfCovered,
  keysOfFilters,
  keysToFile,
  type Loaded,
  placeOf,
  type Shelf,
  searchOf,
  type WantedGrant,
} from "@sprag/kernel";
import { denials, filings, grants, requests, spellingsOf, type Transaction } from "@sprag/ledger";
import { type OwnerRecords, usableGrant } from "./records.js";

// Grants, denials, open requests and wordings are filed here, so that no call or answer reads all of them.

type Kind = "grant" | "denial";

/** Each mission has a directory of its shelves, and so has the whole scope. A shelf is for one pattern of types. */
const directoryOf = (kind: Kind, mission = denials.EVERYWHERE) => JSON.stringify([kind, mission]);

function placesOf(
  directory: string,
  patterns: readonly string[],
  constraints: Constraints | undefined,
  seq: number,
) {
  const { shelf, terms, bound } = placeOf(constraints);
  return patterns.map((pattern) => {
    const label = JSON.stringify([pattern, shelf]);
    const at = (term: string, otherwise: number) => ({
      shelf: directory + label,
      term,
      bound: bound ?? otherwise,
      seq,
    });
    return { entry: { shelf: directory, term: label, bound: 0, seq: 0 }, terms, at };
  });
}

/** On each shelf that can hold one for an effect, the first thing that `accept` makes something of. */
async function search<Found>(
  tx: Transaction,
  { kind, mission, effect, after }: { kind: Kind; mission: string; effect: Effect; after: number },
  accept: (id: string) => Promise<Found | undefined>,
): Promise<Found[]> {
  const inDirectory = async (directory: string) =>
    Promise.all(
      (await filings.list(tx, directory)).flatMap((label) => {
        const [pattern, shelf] = JSON.parse(label) as [string, Shelf];
        if (!matchesType(pattern, effect.type)) return [];
        const { terms, from } = searchOf(shelf, effect.params, kind === "grant" ? "surely" : "possibly");
        // A grant with no range lies at its end, so that those which have ended are never read.
        const bound = kind === "grant" && !shelf.range ? tx.now : from;
        return terms.map((term) =>
          filings.find(tx, { shelf: directory + label, term, bound, seq: 0 }, after, accept),
        );
      }),
    );
  const found = await Promise.all([directoryOf(kind, mission), directoryOf(kind)].map(inDirectory));
  return found.flat().filter((thing) => thing !== undefined);
}

const placesOfGrant = ({ mission, effect, where, seq }: Grant) =>
  placesOf(directoryOf("grant", mission), effect, where, seq);

export async function fileGrant(tx: Transaction, grant: Grant): Promise<void> {
  for (const { entry, terms, at } of placesOfGrant(grant)) {
    await filings.add(tx, entry, entry.term);
    for (const term of terms) await filings.add(tx, at(term, grant.until), grant.id, grant.until);
  }
}

export async function unfileGrant(tx: Transaction, grant: Grant): Promise<void> {
  for (const { terms, at } of placesOfGrant(grant))
    for (const term of terms) await filings.remove(tx, at(term, grant.until));
}

export async function endGrant(tx: Transaction, grant: Grant): Promise<void> {
  await grants.end(tx, grant.id);
  await unfileGrant(tx, grant);
}

/** A grant that covers a call, has a use left, and is of the kind that is wanted. */
export async function findGrant(
  tx: Transaction,
  owners: OwnerRecords,
  call: CallRecord,
  wanted: WantedGrant,
): Promise<Grant | undefined> {
  const { after } = wanted;
  const found = await search(
    tx,
    { kind: "grant", mission: call.mission, effect: call.effect, after },
    async (id) => {
      const grant = await usableGrant(owners, id, tx.now);
      return grant && isWantedGrant(grant, wanted) && grantCovers(grant, call) ? grant : undefined;
    },
  );
  return found.sort((left, right) => left.seq - right.seq)[0];
}

function placesOfDenial(denial: Denial): filings.Place[] {
  const { effect, cover, seq } = denial;
  if (typeof cover !== "object") return [];
  return placesOf(directoryOf("denial", denials.filedIn(denial)), [effect.type], cover, seq).flatMap(
    ({ entry, terms, at }) => [entry, ...[ANY_TERM, ...terms].map((term) => at(term, 0))],
  );
}

/** `call` is the one that the owner was asked about. */
export async function fileDenial(
  tx: Transaction,
  denial: Denial,
  call: CallRecord | undefined,
  stands = true,
): Promise<void> {
  const ofCall = call ? [keyOfCall(call), keyOfWords(call)].filter((key) => key !== undefined) : [];
  await denials.file(tx, denial, [...keysToFile(denial), ...ofCall], stands);
  for (const place of stands ? placesOfDenial(denial) : [])
    await filings.add(tx, place, place.seq === 0 ? place.term : denial.id);
}

export async function unfileDenial(tx: Transaction, denial: Denial): Promise<void> {
  for (const place of placesOfDenial(denial).slice(1)) await filings.remove(tx, place);
}

/** Enough of the denials whose constraints an effect meets to block it. */
export function findConstrainedDenials(
  tx: Transaction,
  owners: OwnerRecords,
  mission: string,
  effect: Effect,
): Promise<Denial[]> {
  return search(tx, { kind: "denial", mission, effect, after: 0 }, async (id) => {
    const denial = await owners.denial(id);
    return denial && covers(denial, effect) ? denial : undefined;
  });
}

/** The erased denials that hold in a mission, and were filed under any of some keys. */
export async function loadErasedDenials(
  tx: Transaction,
  owners: OwnerRecords,
  mission: string,
  { all, newest }: DenialKeys,
): Promise<Loaded["erasedDenials"]> {
  const aliasesOf = (key: string) => spellingsOf(tx, key).slice(1);
  const found = await owners.denialsUnder(mission, {
    all: all.flatMap(aliasesOf),
    newest: newest.flatMap(aliasesOf),
  });
  return found.flatMap(({ remains, ...denial }) => {
    const has = (key: string) => aliasesOf(key).some((alias) => remains?.hashes.includes(alias));
    return remains ? { ...denial, remains, has } : [];
  });
}

/** The attempts that are filed on a shelf, or on its aliases, newest first. It gives a few from each. */
export async function latestOn(tx: Transaction, shelf: string): Promise<string[]> {
  const pages = await Promise.all(spellingsOf(tx, shelf).map((one) => filings.page(tx, startOf(one))));
  const filed = pages.flat().sort((left, right) => right.seq - left.seq);
  // While an erasure moves a row, it is in both places.
  return [...new Set(filed.map(({ ref }) => ref))];
}

export const startOf = (shelf: string): filings.Place => ({
  shelf,
  term: "",
  bound: Number.MIN_SAFE_INTEGER,
  seq: 0,
});

export function fileRequest(tx: Transaction, request: ApprovalRequest): Promise<void> {
  return requests.file(tx, request, [
    ...new Set(effectsOf(request).flatMap((effect) => [...keysOfCovered(effect), keyOfType(effect.type)])),
    ...keysOfFilters(request),
  ]);
}

/** The open requests that a denial forbids. */
export async function findCoveredRequests(tx: Transaction, denial: Denial): Promise<ApprovalRequest[]> {
  const denied = eachDenied(denial);
  const found = await requests.openUnder(
    tx,
    [...new Set(denied.flatMap(keysOfCover))],
    denial.everywhere ? undefined : denial.mission,
  );
  return found.filter(
    (request) =>
      (request.status === "pending" || request.status === "approved") &&
      effectsOf(request).some((effect) => denied.some((one) => covers(one, effect))),
  );
}

/** Files an attempt under its call's wording, newest first. */
export function fileWording(tx: Transaction, wording: string, attemptId: string, seq: number): Promise<void> {
  return filings.add(tx, { shelf: wording, term: "", bound: -seq, seq }, attemptId);
}
