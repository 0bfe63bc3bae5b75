import { type In, statement, stored } from "../statement.js";
import type { Transaction } from "../transaction.js";

const selectSecretKey = statement((db, _: In) => db.selectFrom("ledger").select("secret_key_id"));
const updateSecretKey = statement((db, p: In<{ id: string }>) =>
  db.updateTable("ledger").set({ secret_key_id: p.id }),
);
const updateVersion = statement((db, p: In<{ version: number }>) =>
  db.updateTable("ledger").set({ policy_version: p.version }).where("policy_version", "<", p.version),
);
const insertKey = statement((db, p: In<{ kid: string; body: string }>) =>
  db
    .insertInto("signing_keys")
    .values({ kid: p.kid, body: p.body })
    .onConflict((conflict) => conflict.doNothing()),
);
const updateKey = statement((db, p: In<{ kid: string; body: string }>) =>
  db.updateTable("signing_keys").set({ body: p.body }).where("kid", "=", p.kid),
);
const selectKeys = statement((db, _: In) => db.selectFrom("signing_keys").select("body").orderBy("kid"));

/** Pins the id of the secret key unless one is pinned already, and returns the one that is. */
export async function pinSecretKey(tx: Transaction, id: string): Promise<string> {
  const [row] = await selectSecretKey(tx, {});
  if (row?.secret_key_id) return row.secret_key_id;
  await updateSecretKey(tx, { id });
  return id;
}

export async function raisePolicyVersion(tx: Transaction, version: number): Promise<void> {
  await updateVersion(tx, { version });
}

export async function addPublicKey(tx: Transaction, key: { readonly kid: string }): Promise<void> {
  await insertKey(tx, { kid: key.kid, body: JSON.stringify(key) });
}

/** Stores what is now said of a key that the ledger has: until when it is valid, or that it is revoked. */
export async function updatePublicKey(tx: Transaction, key: { readonly kid: string }): Promise<void> {
  await updateKey(tx, { kid: key.kid, body: JSON.stringify(key) });
}

export async function publicKeys<Key>(tx: Transaction): Promise<Key[]> {
  return (await selectKeys(tx, {})).map(({ body }) => stored<Key>(body));
}
