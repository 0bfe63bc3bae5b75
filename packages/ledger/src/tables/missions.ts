import { type Expression, type SqlBool, sql } from "kysely";
import { type In, type Session, statement } from "../statement.js";
import type { Transaction } from "../transaction.js";
import { EVERYWHERE } from "./denials.js";
import { NOT_REVOKED } from "./grants.js";
import { IS_OPEN } from "./requests.js";

const selectFlags = statement((db, p: In<{ mission: string; fingerprint: string }>) =>
  db.selectNoFrom(({ exists, or }) => {
    const flag = (condition: Expression<SqlBool>) => sql<number>`cast(${condition} as integer)`;
    const closed = db
      .selectFrom("closed_missions")
      .select("scope")
      .where("scope", "=", p.scope)
      .where("mission", "=", p.mission);
    const denials = (mission: string) =>
      db.selectFrom("denial_keys").select("seq").where("scope", "=", p.scope).where("mission", "=", mission);
    const grants = db
      .selectFrom("grants")
      .select("ends_at")
      .where("scope", "=", p.scope)
      .where(NOT_REVOKED)
      .orderBy("ends_at", "desc")
      .limit(1);
    const requests = db
      .selectFrom("requests")
      .select("scope")
      .where("scope", "=", p.scope)
      .where("mission", "=", p.mission)
      .where("fingerprint", "=", p.fingerprint)
      .where(IS_OPEN);
    return [
      flag(exists(closed)).as("closed"),
      flag(or([exists(denials(p.mission)), exists(denials(EVERYWHERE))])).as("denials"),
      grants.as("grants"),
      flag(exists(requests)).as("requests"),
    ];
  }),
);

const insertClosed = statement((db, p: In<{ mission: string }>) =>
  db
    .insertInto("closed_missions")
    .values({ scope: p.scope, mission: p.mission })
    .onConflict((conflict) => conflict.doNothing())
    .returning("mission"),
);

/** Whether a mission is closed, and whether there is anything of each kind to load for a call in it. */
export interface Flags {
  readonly closed: boolean;
  readonly hasDenials: boolean;
  readonly hasRequests: boolean;
  /** When the last of the scope's grants ends. */
  readonly grantsEndAt: number;
}

export async function flags(session: Session, mission: string, fingerprint: string): Promise<Flags> {
  const [row] = await selectFlags(session, { mission, fingerprint });
  return {
    closed: row?.closed !== 0,
    hasDenials: row?.denials !== 0,
    grantsEndAt: row?.grants ?? Number.NEGATIVE_INFINITY,
    hasRequests: row?.requests !== 0,
  };
}

/** Closes a mission, unless it is closed already. */
export async function close(tx: Transaction, mission: string, owner: string, signed?: string): Promise<void> {
  if ((await insertClosed(tx, { mission })).length > 0)
    await tx.append(mission, { type: "mission_closed", owner, signed });
}
