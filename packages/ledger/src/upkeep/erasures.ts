import { errorText } from "@sprag/core";
import { KEYS } from "../schema.js";
import { UNFINISHED } from "../tables/erasures.js";
import { type Evidence, type Faults, inScope, publicKeysIn } from "./evidence.js";
import { rowsOf } from "./rows.js";

/** A signed record stands behind everything that has been erased, and no erasure was left half done. */
export async function* checkErasures({ db, ledgerId, openErasure }: Evidence): Faults {
  const keys = await publicKeysIn(db);
  const borneOut = new Map<string, { events: number; receipts: number }>();
  let last: { scope: string; number: number } | undefined;
  for await (const row of rowsOf(db.selectFrom("erasures").selectAll(), KEYS.erasures)) {
    const { scope, number } = row;
    const fault = (what: string) => inScope(scope, `the record of erasure ${number} ${what}`);
    if (number !== (last?.scope === scope ? last.number + 1 : 1))
      yield fault("does not follow the one before it");
    last = row;
    const claims = await openErasure(row.record, keys).catch(errorText);
    if (typeof claims === "string") yield `${fault("does not verify")} ${claims}`;
    else if (claims.ledger !== ledgerId || claims.scope !== scope || claims.number !== number)
      yield fault("belongs elsewhere");
    else {
      const counts = borneOut.get(scope) ?? { events: 0, receipts: 0 };
      borneOut.set(scope, counts);
      const listed = { events: [...claims.events, ...claims.receipts], receipts: claims.receipts };
      for (const table of ["events", "receipts"] as const) {
        if (listed[table].length === 0) continue;
        const { count } = await db
          .selectFrom(table)
          .select(db.fn.countAll<number>().as("count"))
          .where("scope", "=", scope)
          .where("seq", "in", listed[table])
          .where("erased_by", "=", number)
          .executeTakeFirstOrThrow();
        if (count < listed[table].length) yield fault(`names ${table} that it has not taken`);
        counts[table] += count;
      }
    }
  }

  for (const table of ["events", "receipts"] as const) {
    const erased = db
      .selectFrom(table)
      .select(["scope", db.fn.countAll<number>().as("count")])
      .where("erased_by", "is not", null)
      .groupBy("scope");
    for (const { scope, count } of await erased.execute()) {
      const unaccounted = count - (borneOut.get(scope)?.[table] ?? 0);
      if (unaccounted > 0)
        yield inScope(scope, `${unaccounted} of its ${table} were removed, and no signed record names them`);
    }
  }
  const unfinished = db.selectFrom("settings").select("name").where("name", "like", `${UNFINISHED}%`);
  for (const { name } of await unfinished.execute())
    yield inScope(
      name.slice(UNFINISHED.length),
      "an erasure has not finished. If it is not running, run it again",
    );
}
