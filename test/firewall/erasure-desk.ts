import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { defineEffect, governed, owner } from "sprag";
import { z } from "zod";
import { sprag } from "../cli/command.js";
import { approve, deny, manualClock } from "../support/shop.js";
import { contentsOf, freshStore, open } from "../support/stores.js";

export const why = { reason: "Request 2291." };

/** Every value of one customer has that customer's name in it. */
export const parcelOf = (name, more = {}) => ({
  customer: `cust-${name}`,
  street: `12 ${name} Street`,
  cents: 100,
  ...more,
});

/** A depot that ships parcels. One of more than 5,000 cents needs an owner. */
export async function openDepot({
  effect = {},
  policy = {},
  effects = [],
  ownerKey = undefined,
  ...options
} = {}) {
  const depot = { shipped: [], behave: (params) => ({ label: `To ${params.street}` }) };
  const ship = defineEffect({
    type: "parcel.ship",
    params: z.object({ customer: z.string(), street: z.string(), cents: z.number() }),
    target: ({ customer }) => `customer/${customer}`,
    describe: ({ street }) => `Ship to ${street}`,
    read: ({ customer }) => ({
      customer,
      parcels: depot.shipped.filter((one) => one.customer === customer).length,
    }),
    expect: (_, before) => ({ parcels: before.parcels + 1 }),
    ...effect,
  });
  const clock = manualClock();
  const ledger = await freshStore();
  const rules = [
    { name: "small", effect: ship, action: "allow", when: ({ params }) => params.cents <= 5000 },
    { name: "free", effect: ship, action: "deny", when: ({ params }) => params.cents === 0 },
  ];
  async function worker(more = {}) {
    const firewall = await open({
      ...ledger,
      effects: [ship, ...effects],
      policy: { rules, ...policy },
      now: clock.now,
      ...options,
      ...more,
    });
    const send = (tool) =>
      governed(firewall, { tool, effect: ship }, (params) => {
        const result = depot.behave(params);
        depot.shipped.push(params);
        return result;
      });
    return {
      firewall,
      ana: owner(firewall, "ana", { key: ownerKey }),
      send: send("ship"),
      resend: send("post"),
    };
  }
  return { depot, ship, clock, ledger, worker, ...(await worker()) };
}

/** Leaves one customer's values in every kind of record. */
export async function serve({ send, ana, firewall, clock }, name) {
  const context = { mission: `ticket-${name.length}`, facts: { email: `${name}@example.com` } };
  const ask = (cents) => send(parcelOf(name, { cents }), { ...context, key: `key-${name}-${cents}` });
  const first = await ask(100);
  await send(parcelOf(name), { ...context, callId: `["${name}","1"]` });
  await ask(0);
  await approve(ana, await ask(6000));
  await ask(6000);
  const { request } = await ask(7000);
  await ana.decline(request.id, { digest: request.digest, reason: `${name} has moved.` });
  const amended = (await ask(8000)).request;
  await ana.amend(amended.id, { digest: amended.digest, params: { street: `14 ${name} Road` } });
  await send(parcelOf(name, { cents: 8000, street: `14 ${name} Road` }), context);
  const denial = await deny(ana, await ask(9000), { reason: `Not for ${name}.` });
  const where = { customer: { equals: `cust-${name}` }, cents: { max: 1 } };
  await ana.grant({
    effect: "parcel.ship",
    where,
    mission: context.mission,
    maxUses: 1,
    until: clock.now() + 1,
  });
  clock.advance(10);
  return { context, first, denial, firewall };
}

/** All that a store holds, as text: a SQLite ledger's files byte by byte, or a dump of a PostgreSQL one. */
export function bytesOf(store) {
  if (!store.startsWith("postgres://"))
    return ["", "-wal", "-shm"]
      .map((end) => (existsSync(store + end) ? readFileSync(store + end, "latin1") : ""))
      .join("");
  const url = new URL(store);
  const schema = url.searchParams.get("sprag_schema") ?? "sprag";
  url.searchParams.delete("sprag_schema");
  return execFileSync("pg_dump", ["--schema", schema, url.href], { encoding: "utf8", maxBuffer: 2 ** 28 });
}

/** The rows that mention some text, with their tables. */
export async function rowsWith(store, text) {
  return Object.entries(await contentsOf(store))
    .flatMap(([table, rows]) => rows.map((row) => `${table} ${JSON.stringify(row)}`))
    .filter((row) => row.toLowerCase().includes(text.toLowerCase()))
    .sort();
}

export async function faultsIn(store) {
  return JSON.parse((await sprag("doctor", "--store", store, "--json")).stdout).checks.flatMap(
    ({ faults }) => faults,
  );
}
