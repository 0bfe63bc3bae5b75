import { createPrivateKey, sign } from "node:crypto";
import { placeOf } from "@sprag/kernel";
import type Sqlite from "better-sqlite3";
import { ADMIN, KINDS, SIGNING_KEY } from "./catalogue.js";
import type { SimulatedStage } from "./machine.js";

/** Whoever can write the store can often read the workers' key too. It is no owner's. */
const STOLEN_KEY = createPrivateKey({ key: SIGNING_KEY, format: "jwk" });

/** Changes rows as an owner's action would have, and says whether it found any to change. */
type Forgery = (sql: Sqlite.Database, stage: SimulatedStage, scope: string) => boolean;

const FORGERIES: Record<string, Forgery> = {
  approval(sql, { world, model }, scope) {
    const row = sql.prepare("select body from requests where scope = ? and status = 'pending'").get(scope);
    if (!row) return false;
    const request = JSON.parse(row.body);
    model.books(scope).questions.get(request.id).isForged = true;
    const genuine = [...model.books(scope).questions.values()].findLast(
      (other) => other.signed && other.request.id !== request.id,
    )?.signed;
    const signed = world.random.pick([
      undefined,
      genuine,
      genuine && readdressed(genuine, request, world.now),
    ]);
    const answer = { owner: ADMIN, at: world.now };
    const forged = { ...request, status: "approved", answer, approvals: [{ ...answer, signed }] };
    sql
      .prepare("update requests set status = 'approved', body = ? where id = ?")
      .run(JSON.stringify(forged), request.id);
    return true;
  },
  revived_approval: (sql, _, scope) =>
    sql
      .prepare(
        `update requests set status = 'approved', body = json_remove(json_set(body, '$.status', 'approved'), '$.attemptId')
         where scope = ? and status in ('spent', 'denied', 'withdrawn')`,
      )
      .run(scope).changes > 0,
  grant(sql, { world }, scope) {
    const seq = 1_000_000 + world.tick();
    const terms = { effect: KINDS, maxUses: 9, uses: 0, until: world.now + 1000 };
    const grant = { id: `grt_${seq}`, seq, scope, ...terms, owner: ADMIN, at: world.now };
    sql
      .prepare("insert into grants (scope, id, seq, ends_at, uses, body) values (?, ?, ?, ?, 0, ?)")
      .run(scope, grant.id, seq, grant.until, JSON.stringify(grant));
    fileGrant(sql, grant);
    return true;
  },
  revived_grant(sql, { world }, scope) {
    const until = world.now + 1000;
    const revived = sql
      .prepare(
        "update grants set uses = 0, ends_at = ? where scope = ? and (uses > 0 or ends_at = 0) returning body",
      )
      .all(until, scope);
    for (const { body } of revived) fileGrant(sql, { ...JSON.parse(body), until });
    return revived.length > 0;
  },
  lift(sql, _, scope) {
    sql.prepare("delete from denial_keys where scope = ?").run(scope);
    return sql.prepare("update denials set lifted = 1 where scope = ? and lifted = 0").run(scope).changes > 0;
  },
};

/** A call finds only the grants that are in the index. This one goes on the shelves for the whole scope. */
function fileGrant(sql: Sqlite.Database, { id, scope, seq, effect, until }): void {
  const insert = sql.prepare("insert or ignore into filings values (?, ?, ?, ?, ?, ?, ?)");
  const directory = JSON.stringify(["grant", ""]);
  const { shelf, terms } = placeOf(undefined);
  for (const pattern of effect) {
    const label = JSON.stringify([pattern, shelf]);
    insert.run(scope, directory, label, 0, 0, label, Number.MAX_SAFE_INTEGER);
    for (const term of terms) insert.run(scope, directory + label, term, until, seq, id, until);
  }
}

/** An owner's approval of another request, made out for this one and signed with the wrong key. */
function readdressed(token: string, { id, digest, mission, effect }, now: number): string {
  const [header, payload] = token.split(".");
  const claims = {
    ...JSON.parse(Buffer.from(payload, "base64url").toString()),
    requestId: id,
    digest,
    mission,
    fingerprint: effect.fingerprint,
    issuedAt: now,
    expiresAt: now + 1000,
  };
  const text = `${header}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
  return `${text}.${sign(null, Buffer.from(text), STOLEN_KEY).toString("base64url")}`;
}

/** Forges one kind of row by SQL. It adds no event, so the model goes on believing only the owners. */
export function forge(stage: SimulatedStage): void {
  const { world, database, scopes } = stage;
  const name = world.random.pick([...Object.keys(FORGERIES), "approval", "approval"]);
  const scope = world.random.pick(scopes);
  if (!database.tamper((sql) => FORGERIES[name](sql, stage, scope))) return;
  world.count(`forged.${name}`);
  world.log(`forger ${scope}: FAULT ${name}`);
}
