import type { Denial } from "@sprag/core";
import { type Kysely, type SqlBool, sql } from "kysely";
import type { Tables } from "../schema.js";
import { type In, indexable, statement, stored } from "../statement.js";
import { type Select, table } from "../table.js";
import type { Transaction } from "../transaction.js";
import * as marks from "./marks.js";

/** The mission under which a denial that holds everywhere is filed. No mission has this name. */
export const EVERYWHERE = "";

/** How many denials are read under a key where only the latest matter. */
export const NEWEST = 3;

const rows = table("denials");
const index = table("denial_keys");

function withBodies(query: Select<"denial_keys">, p: In, db: Kysely<Tables>) {
  const body = rows.from(db, p).select("body").where("seq", "=", sql.ref<number>("denial_keys.seq"));
  return query.select(body.$asScalar().as("body"));
}

const selectFiled = index.selecting(["mission", "key"], withBodies);
const selectNewest = index.selecting(["mission", "key"], (query, p: In, db) =>
  withBodies(query, p, db).orderBy("seq", "desc").limit(NEWEST),
);
// The scope is not matched by index, since PostgreSQL would then sometimes scan the primary key.
const isOfDenial = (p: In<{ seq: number }>) => sql<SqlBool>`seq = ${p.seq} and scope || '' = ${p.scope}`;
const selectKeys = statement((db, p: In<{ seq: number }>) =>
  db.selectFrom("denial_keys").select("key").where(isOfDenial(p)),
);
const deleteKeys = statement((db, p: In<{ seq: number }>) =>
  db.deleteFrom("denial_keys").where(isOfDenial(p)),
);
const selectStanding = rows.selecting([], (query) =>
  query.select("body").where("lifted", "=", 0).orderBy("seq"),
);
const selectScopes = statement((db, _: In) =>
  db.selectFrom("denials").select("scope").distinct().where("lifted", "=", 0),
);
const selectOfRequest = rows.selecting(["request_id"], (query) =>
  query.select("body").where("lifted", "=", 0),
);

const parse = ({ body }: { body: string }) => stored<Denial>(body);
export const filedIn = ({ everywhere, mission }: Denial) => (everywhere ? EVERYWHERE : mission);

/** The denials that hold in a mission: every one filed under `all`, and the latest few under each of `newest`. */
export async function lookUp(
  tx: Transaction,
  mission: string,
  { all, newest }: { readonly all: readonly string[]; readonly newest: readonly string[] },
): Promise<Denial[]> {
  const under = (keys: readonly string[], select: typeof selectFiled) =>
    [...new Set(keys)]
      .map(indexable)
      .flatMap((key) => [select(tx, { mission, key }), select(tx, { mission: EVERYWHERE, key })]);
  const found = (await Promise.all([...under(all, selectFiled), ...under(newest, selectNewest)])).flat();
  const bySeq = new Map(found.map(parse).map((denial) => [denial.seq, denial]));
  return [...bySeq.values()].sort((left, right) => left.seq - right.seq);
}

export async function standing(tx: Transaction): Promise<Denial[]> {
  return (await selectStanding(tx, {})).map(parse);
}

export async function scopesWithStanding(tx: Transaction): Promise<string[]> {
  return (await selectScopes(tx, {})).map(({ scope }) => scope);
}

export async function standingOn(tx: Transaction, requestId: string): Promise<Denial[]> {
  return (await selectOfRequest(tx, { request_id: requestId })).map(parse);
}

type Amending = Denial & Required<Pick<Denial, "amendment">>;

/**
 * The denial that amended a request, then the one that amended its amendment, and so on. A lift ends a denial and not
 * its amendment, so this reads history, and not the rows of the denials that stand.
 */
export async function amending(tx: Transaction, requestId: string): Promise<Amending[]> {
  const found: Amending[] = [];
  const ids = new Set([requestId]);
  for (const id of ids) {
    for (const event of await marks.events(tx, ["amended", id])) {
      if (event.type !== "denied" || !event.denial.amendment) continue;
      found.push({ ...event.denial, amendment: event.denial.amendment });
      ids.add(event.denial.amendment.requestId);
    }
  }
  return found;
}

export async function get(
  tx: Transaction,
  id: string,
): Promise<{ denial: Denial; lifted: boolean } | undefined> {
  const row = await rows.get(tx, { id });
  return row && { denial: parse(row), lifted: row.lifted === 1 };
}

export async function add(tx: Transaction, given: Omit<Denial, "seq">, signed?: string): Promise<Denial> {
  const denial = { ...given, seq: tx.nextSeq };
  const seq = await tx.append(denial.mission, { type: "denied", denial, signed });
  await rows.insert(tx, {
    seq,
    id: denial.id,
    request_id: denial.requestId,
    lifted: 0,
    body: JSON.stringify(denial),
  });
  // Marked on every ledger, so that owners who are pinned later find the denials that came before them.
  await marks.add(tx, ["denied"], seq);
  await marks.add(tx, ["denied", denial.id], seq);
  if (denial.amendment) await marks.add(tx, ["amended", denial.requestId], seq);
  return denial;
}

/** Files a denial under some keys. The marks are made even if its row says that it is lifted, since a row can lie. */
export async function file(
  tx: Transaction,
  denial: Denial,
  keys: readonly string[],
  stands: boolean,
): Promise<void> {
  const [mission, seq] = [filedIn(denial), denial.seq];
  for (const key of new Set(keys)) {
    if (stands) await index.insertIfAbsent(tx, { mission, key: indexable(key), seq });
    await marks.add(tx, ["denied", mission, key], seq);
  }
}

/** Files a denial under the aliases of `keys`, and of every other key that it has, in their place. It gives those. */
export async function erase(tx: Transaction, denial: Denial, keys: readonly string[]): Promise<string[]> {
  const [mission, seq] = [filedIn(denial), denial.seq];
  const filed = (await selectKeys(tx, { seq })).map(({ key }) => key);
  const hashes = [...new Set([...keys.map(indexable), ...filed])].map((key) => tx.aliases.newest(key));
  await deleteKeys(tx, { seq });
  for (const key of keys) await marks.remove(tx, ["denied", mission, key], seq);
  await marks.removeKeysOfDenial(tx, seq);
  await file(tx, denial, hashes, filed.length > 0);
  return hashes;
}

export async function replace(tx: Transaction, denial: Denial): Promise<void> {
  await rows.update(tx, { seq: denial.seq }, { body: JSON.stringify(denial) });
}

export async function lift(tx: Transaction, denial: Denial, owner: string, signed?: string): Promise<void> {
  await rows.update(tx, { seq: denial.seq }, { lifted: 1 });
  await deleteKeys(tx, { seq: denial.seq });
  await marks.append(tx, ["lifted", denial.id], denial.mission, {
    type: "lifted",
    denialId: denial.id,
    owner,
    signed,
  });
}
