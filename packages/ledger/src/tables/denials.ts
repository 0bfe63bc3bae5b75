import type { Denial } from "@sprag/core";
import { type Kysely, sql } from "kysely";
import type { Tables } from "../schema.js";
import { type In, indexable, statement, stored } from "../statement.js";
import type { Transaction } from "../transaction.js";
import * as marks from "./marks.js";

/** The mission under which a denial that holds everywhere is filed. No mission has this name. */
export const EVERYWHERE = "";

const bodies = (db: Kysely<Tables>, scope: string) =>
  db.selectFrom("denials").select("body").where("scope", "=", scope);

type Filing = In<{ mission: string; key: string }>;

const filed = (db: Kysely<Tables>, p: Filing) =>
  db
    .selectFrom("denial_keys")
    .select(bodies(db, p.scope).where("seq", "=", sql.ref<number>("denial_keys.seq")).$asScalar().as("body"))
    .where("scope", "=", p.scope)
    .where("mission", "=", p.mission)
    .where("key", "=", p.key)
    .$narrowType<{ body: string }>();

const selectFiled = statement(filed);
const selectNewest = statement((db, p: Filing) => filed(db, p).orderBy("seq", "desc").limit(1));
const selectStanding = statement((db, p: In) => bodies(db, p.scope).where("lifted", "=", 0).orderBy("seq"));
const selectOfRequest = statement((db, p: In<{ requestId: string }>) =>
  bodies(db, p.scope).where("request_id", "=", p.requestId).where("lifted", "=", 0),
);
const selectOne = statement((db, p: In<{ id: string }>) =>
  bodies(db, p.scope).select("lifted").where("id", "=", p.id),
);

const insert = statement((db, p: In<{ seq: number; id: string; requestId: string; body: string }>) =>
  db
    .insertInto("denials")
    .values({ scope: p.scope, seq: p.seq, id: p.id, request_id: p.requestId, lifted: 0, body: p.body }),
);
const insertKey = statement((db, p: In<{ mission: string; key: string; seq: number }>) =>
  db.insertInto("denial_keys").values({ scope: p.scope, mission: p.mission, key: p.key, seq: p.seq }),
);
const markLifted = statement((db, p: In<{ seq: number }>) =>
  db.updateTable("denials").set({ lifted: 1 }).where("scope", "=", p.scope).where("seq", "=", p.seq),
);
const deleteKeys = statement((db, p: In<{ mission: string; seq: number }>) =>
  db
    .deleteFrom("denial_keys")
    .where("scope", "=", p.scope)
    .where("mission", "=", p.mission)
    .where("seq", "=", p.seq),
);

const parse = ({ body }: { body: string }) => stored<Denial>(body);
const filedIn = ({ everywhere, mission }: Denial) => (everywhere ? EVERYWHERE : mission);

/** The denials that hold in a mission: every one filed under `all`, and the latest under each of `newest`. */
export async function lookUp(
  tx: Transaction,
  mission: string,
  { all, newest }: { readonly all: readonly string[]; readonly newest: readonly string[] },
): Promise<Denial[]> {
  const under = (keys: readonly string[], select: typeof selectFiled) =>
    [...new Set(keys)]
      .map(indexable)
      .flatMap((key) => [select(tx, { mission, key }), select(tx, { mission: EVERYWHERE, key })]);
  const rows = (await Promise.all([...under(all, selectFiled), ...under(newest, selectNewest)])).flat();
  const bySeq = new Map(rows.map(parse).map((denial) => [denial.seq, denial]));
  return [...bySeq.values()].sort((left, right) => left.seq - right.seq);
}

export async function standing(tx: Transaction): Promise<Denial[]> {
  return (await selectStanding(tx, {})).map(parse);
}

export async function standingOn(tx: Transaction, requestId: string): Promise<Denial[]> {
  return (await selectOfRequest(tx, { requestId })).map(parse);
}

export async function get(
  tx: Transaction,
  id: string,
): Promise<{ denial: Denial; lifted: boolean } | undefined> {
  const [row] = await selectOne(tx, { id });
  return row && { denial: parse(row), lifted: row.lifted === 1 };
}

export async function add(
  tx: Transaction,
  given: Omit<Denial, "seq">,
  keys: readonly string[],
  signed?: string,
): Promise<Denial> {
  const denial = { ...given, seq: tx.nextSeq };
  const seq = await tx.append(denial.mission, { type: "denied", denial, signed });
  await insert(tx, { seq, id: denial.id, requestId: denial.requestId, body: JSON.stringify(denial) });
  // Marked on every ledger, so that owners who are pinned later find the denials that came before them.
  await marks.add(tx, ["denied"], seq);
  await marks.add(tx, ["denied", denial.id], seq);
  for (const key of new Set(keys)) {
    await insertKey(tx, { mission: filedIn(denial), key: indexable(key), seq });
    await marks.add(tx, ["denied", filedIn(denial), key], seq);
  }
  return denial;
}

export async function lift(tx: Transaction, denial: Denial, owner: string, signed?: string): Promise<void> {
  await markLifted(tx, denial);
  await deleteKeys(tx, { mission: filedIn(denial), seq: denial.seq });
  await marks.append(tx, ["lifted", denial.id], denial.mission, {
    type: "lifted",
    denialId: denial.id,
    owner,
    signed,
  });
}
