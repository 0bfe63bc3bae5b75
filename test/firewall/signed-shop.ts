import { generateSigningKey, owner } from "sprag";
import { openShop } from "../support/shop.js";
import { sqlOn } from "../support/stores.js";

export const publicOf = ({ d, ...key }) => key;

export const keys = { ana: generateSigningKey(), bob: generateSigningKey(), eve: generateSigningKey() };
export const owners = { ana: publicOf(keys.ana), bob: publicOf(keys.bob) };

export const large = { orderId: "A1", cents: 9000 };

export const quoted = (value) =>
  `'${(typeof value === "string" ? value : JSON.stringify(value)).replaceAll("'", "''")}'`;

/** A shop whose owners are ana and bob. `sql` and the helpers after it write as somebody with the database would. */
export async function openSignedShop(options = {}) {
  const desk = await openShop({ owners, ...options });
  const sql = (text) => sqlOn(desk.ledger.store, text);
  const as = (name, { firewall } = desk, more = {}) => owner(firewall, name, { key: keys[name], ...more });

  async function rewriteRequest(request) {
    const { id, status } = request;
    await sql(`update requests set status = '${status}', body = ${quoted(request)} where id = '${id}'`);
  }

  async function forgeEvent(event, ...subjects) {
    const [{ last }] = await sql("select max(seq) as last from events where scope = 'default'");
    const seq = Number(last ?? 0) + 1;
    await sql(
      `insert into events (scope, seq, at, mission, body) values ('default', ${seq}, 0, 'default', ${quoted(event)})`,
    );
    for (const subject of subjects)
      await sql(`insert into marks values ('default', ${quoted(subject)}, ${seq})`);
    return seq;
  }

  return { ...desk, ana: as("ana"), bob: as("bob"), as, sql, rewriteRequest, forgeEvent };
}
