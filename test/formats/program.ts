// A host program that the stored samples were written by, and are continued by. It uses only the public API.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { defineEffect, field, governed, NotApplied, openFirewall, owner } from "sprag";
import { consoleHandler } from "sprag/console";
import { directory, jsonDocument, openRuns, sqliteFile } from "sprag/runs";
import { z } from "zod";
import { PARCEL_EFFECTS, withParcels } from "./parcels.js";

export const WRITTEN_AT = Date.UTC(2027, 0, 4);
export const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
export const ownersOf = (version) => (version === "0.1.0" ? ["ana"] : ["ana", "bob", "lena"]);

/** What the console's search finds. */
export async function searchIn(firewall, words, { scope } = {}) {
  const handler = consoleHandler(firewall, { authenticate: () => ({ owner: "ana", scope }) });
  return (await handler(new Request(`http://localhost/api/search?q=${words}`))).json();
}

/** `folder` has the keys and the run folder. The shop is empty at each start, so a second refund would show. */
export async function openProgram(version, folder, store, now) {
  const refunded = new Map();
  const refund = defineEffect({
    type: "payment.refund",
    params: z.object({ order: z.string(), cents: z.number() }),
    target: ({ order }) => `order/${order}`,
    read: ({ order }) => ({ cents: refunded.get(order) ?? 0 }),
    expect: ({ cents }, before) => ({ cents: before.cents + cents }),
  });
  const book = defineEffect({
    type: "room.book",
    params: z.object({ during: field.interval(), pin: z.string() }),
    secret: ["pin"],
  });
  const policy = {
    version: 3,
    rules: [{ name: "small", effect: refund, action: "allow", when: ({ params }) => params.cents <= 5000 }],
    limits: [
      { name: "daily", effect: refund, max: 40_000, window: "1d", amount: ({ params }) => params.cents },
    ],
    breakers: [{ name: "shop", effect: refund, failures: 9, coolDown: "1m", per: "target" }],
    states: { refunded: { per: "target" } },
    steps: [{ effect: refund, establishes: ["refunded"] }],
  };
  const isFirst = version === "0.1.0";
  const names = ownersOf(version);
  const keys = Object.fromEntries(names.map((name) => [name, readJson(folder, `${name}.key`)]));
  const firewall = await openFirewall({
    store,
    now: () => now,
    effects: [refund, book, ...(isFirst ? [] : PARCEL_EFFECTS)],
    signingKey: store.startsWith("postgres") ? readJson(folder, "sprag.db.key") : undefined,
    secretKey: "only for the stored samples",
    owners: Object.fromEntries(names.map((name) => [name, { ...keys[name], d: undefined }])),
    policy: isFirst ? policy : withParcels(policy),
  });
  const refundOrder = governed(firewall, { tool: "refund", effect: refund }, ({ order, cents }) => {
    if (order === "declined") throw new NotApplied("Declined.");
    if (order === "lost") throw new Error("Timed out.");
    if (order !== "ignored") refunded.set(order, cents);
    return { id: `re_${order}` };
  });
  const runs = await openRuns(firewall, {
    root: join(folder, "state"),
    resources: { workspace: directory(), db: sqliteFile(), memory: jsonDocument() },
    tools: [refundOrder],
    contract: { protectedPaths: ["AGENTS.md"] },
  });
  return {
    firewall,
    runs,
    refunded,
    refundOrder,
    bookRoom: governed(firewall, { tool: "book", effect: book }, () => "booked"),
    ana: owner(firewall, "ana", { key: keys.ana }),
    keys,
    goTo: (time) => (now = time),
  };
}
