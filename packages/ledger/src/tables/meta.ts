import { stored } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";

const ledger = table("ledger");
const settings = table("settings");
const keys = table("signing_keys");

const updateVersion = ledger.updating([], (query, p: { version: number }) =>
  query.set({ policy_version: p.version }).where("policy_version", "<", p.version),
);
const selectKeys = keys.selecting([], (query) => query.select("body").orderBy("kid"));

/** Pins the id of the secret key unless one is pinned already, and returns the one that is. */
export async function pinSecretKey(tx: Transaction, id: string): Promise<string> {
  const row = await ledger.get(tx, {});
  if (row?.secret_key_id) return row.secret_key_id;
  await ledger.update(tx, {}, { secret_key_id: id });
  return id;
}

export async function pinnedSecretKey(tx: Transaction): Promise<string | undefined> {
  return (await ledger.get(tx, {}))?.secret_key_id ?? undefined;
}

export async function raisePolicyVersion(tx: Transaction, version: number): Promise<void> {
  await updateVersion(tx, { version });
}

export async function setPolicyVersion(tx: Transaction, version: number): Promise<void> {
  await ledger.update(tx, {}, { policy_version: version });
}

export async function admins(tx: Transaction): Promise<readonly string[] | undefined> {
  const row = await settings.get(tx, { name: "admins" });
  return row && stored<string[]>(row.body);
}

export async function setAdmins(tx: Transaction, names: readonly string[] | undefined): Promise<void> {
  await (names
    ? settings.put(tx, { name: "admins", body: JSON.stringify(names) })
    : settings.remove(tx, { name: "admins" }));
}

/** The sets of definitions that denials and open attempts have been filed under. */
export interface DefinitionsSeen {
  readonly marks: readonly string[];
  readonly hasRestatedAttempts: boolean;
}

export async function definitionsSeen(tx: Transaction): Promise<DefinitionsSeen> {
  const row = await settings.get(tx, { name: "definitions" });
  return row ? stored(row.body) : { marks: [], hasRestatedAttempts: false };
}

export async function setDefinitionsSeen(tx: Transaction, seen: DefinitionsSeen): Promise<void> {
  await settings.put(tx, { name: "definitions", body: JSON.stringify(seen) });
}

export async function addPublicKey(tx: Transaction, key: { readonly kid: string }): Promise<void> {
  await keys.insertIfAbsent(tx, { kid: key.kid, body: JSON.stringify(key) });
}

/** Stores what is now said of a key that the ledger has: until when it is valid, or that it is revoked. */
export async function updatePublicKey(tx: Transaction, key: { readonly kid: string }): Promise<void> {
  await keys.update(tx, { kid: key.kid }, { body: JSON.stringify(key) });
}

export async function publicKeys<Key>(tx: Transaction): Promise<Key[]> {
  return (await selectKeys(tx, {})).map(({ body }) => stored<Key>(body));
}
