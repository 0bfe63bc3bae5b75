import { type SelectQueryBuilder, type SqlBool, sql } from "kysely";

/** Every row of a query, in the order of a unique key that it selects, with one page in memory at a time. */
export async function* rowsOf<Db, From extends keyof Db, Row>(
  query: SelectQueryBuilder<Db, From, Row>,
  key: readonly string[],
  pageSize = 200,
): AsyncGenerator<Row> {
  const columns = sql.join(key.map((column) => sql.ref(column)));
  const first = query.orderBy(columns).limit(pageSize);
  for (let next = first; ; ) {
    const page = await next.execute();
    yield* page as Row[];
    if (page.length < pageSize) return;
    const last = page.at(-1) as Record<string, unknown>;
    const values = key.map((column) => last[column.slice(column.indexOf(".") + 1)]);
    next = first.where(sql<SqlBool>`(${columns}) > (${sql.join(values)})`);
  }
}
