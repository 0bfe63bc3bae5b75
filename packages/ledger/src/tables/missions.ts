import { type Expression, type SqlBool, sql } from "kysely";
import { type In, type Session, spellingsOf, statement } from "../statement.js";
import { table } from "../table.js";
import type { Transaction } from "../transaction.js";
import { EVERYWHERE } from "./denials.js";
import { NOT_REVOKED } from "./grants.js";
import { IS_OPEN, keyOfEnded } from "./requests.js";

const closedMissions = table("closed_missions");

const selectFlags = statement(
  (db, p: In<{ mission: string; fingerprint: string; wording: string; ended: string }>) =>
    db.selectNoFrom(({ exists, or }) => {
      const flag = (condition: Expression<SqlBool>) => sql<number>`cast(${condition} as integer)`;
      const closed = closedMissions.from(db, p, "mission").select("scope");
      const denials = (mission: string) =>
        table("denial_keys").from(db, p).select("seq").where("mission", "=", mission);
      const grants = table("grants")
        .from(db, p)
        .select("ends_at")
        .where(NOT_REVOKED)
        .orderBy("ends_at", "desc")
        .limit(1);
      const requests = table("requests").from(db, p, "mission", "fingerprint").select("scope").where(IS_OPEN);
      return [
        flag(exists(closed)).as("closed"),
        flag(or([exists(denials(p.mission)), exists(denials(EVERYWHERE))])).as("denials"),
        grants.as("grants"),
        flag(exists(requests)).as("requests"),
        flag(
          exists(table("request_keys").from(db, p, "mission").select("scope").where("key", "=", p.ended)),
        ).as("ended"),
        flag(exists(table("filings").from(db, p).select("seq").where("shelf", "=", p.wording))).as("worded"),
      ];
    }),
);

/** Whether a mission is closed, and whether there is anything of each kind to load for a call in it. */
export interface Flags {
  readonly closed: boolean;
  readonly hasDenials: boolean;
  readonly hasRequests: boolean;
  /** A request for the effect has been recorded as declined, expired or lapsed. */
  readonly hasEndedRequests: boolean;
  /** An attempt has been filed on the call's `wording`. */
  readonly hasSameWording: boolean;
  /** When the last of the scope's grants ends. */
  readonly grantsEndAt: number;
}

export async function flags(
  session: Session,
  mission: string,
  fingerprint = "",
  wording = "",
): Promise<Flags> {
  const wordings = wording ? spellingsOf(session, wording) : [];
  const [row, ...ofErased] = (
    await Promise.all(
      (fingerprint ? spellingsOf(session, keyOfEnded(fingerprint)) : [""]).map((ended, index) =>
        selectFlags(session, { mission, fingerprint, wording: wordings[index] ?? "", ended }),
      ),
    )
  ).flat();
  return {
    closed: row?.closed !== 0,
    hasDenials: row?.denials !== 0,
    grantsEndAt: row?.grants ?? Number.NEGATIVE_INFINITY,
    hasSameWording: row?.worded !== 0 || ofErased.some(({ worded }) => worded !== 0),
    hasRequests: row?.requests !== 0,
    hasEndedRequests: row?.ended !== 0 || ofErased.some(({ ended }) => ended !== 0),
  };
}

/** Closes a mission, unless it is closed already. */
export async function close(tx: Transaction, mission: string, owner: string, signed?: string): Promise<void> {
  if (await closedMissions.tryInsert(tx, { mission }))
    await tx.append(mission, { type: "mission_closed", owner, signed });
}
