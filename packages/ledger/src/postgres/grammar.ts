import {
  DummyDriver,
  Kysely,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  sql,
} from "kysely";
import type { Grammar, Guard } from "../dialect.js";

const kysely: Grammar["kysely"] = {
  createAdapter: () => new PostgresAdapter(),
  createIntrospector: (db) => new PostgresIntrospector(db),
  createQueryCompiler: () => new PostgresQueryCompiler(),
};

export const grammar: Grammar = {
  kysely,
  db: new Kysely({ dialect: { ...kysely, createDriver: () => new DummyDriver() } }),
  // A locale's order is slower, and can change under an index when the system is upgraded.
  text: sql`text collate "C"`,
  // `now()` is when the transaction began, which is before it waited for its lock.
  clock: sql`cast(floor(date_part('epoch', clock_timestamp()) * 1000) as bigint)`,
  items: (json) => sql`json_array_elements_text(cast(${json} as json))`,
  contains: (text, part) => sql`(strpos(${text}, ${part}) > 0)`,
  compact: (table) => table,
  refuse: (guard) => (guard.unless ? refuseUnless(guard) : refuseAlways(guard)),
  drop: ({ name, table }) => `drop trigger if exists ${name} on ${table}`,
  guards: sql`select tgname as name from pg_trigger where tgenabled in ('O', 'A') and pg_table_is_visible(tgrelid)`,
  damage: sql`
    select format('The index %s is not valid.', relname) as fault
    from pg_index join pg_class on oid = indexrelid where not indisvalid and pg_table_is_visible(indrelid)`,
};

function refuseAlways({ name, table, change, when = "true" }: Guard): string[] {
  return [
    "create or replace function refuse_change() returns trigger language plpgsql as " +
      "$$ begin raise exception '% is append-only', tg_table_name; end $$",
    change === "delete"
      ? `create trigger ${name} before delete or truncate on ${table} execute function refuse_change()`
      : `create trigger ${name} before ${change} on ${table} for each row when (${when}) execute function refuse_change()`,
  ];
}

/** The condition reads the ledger's own tables, whatever the caller's search path and temporary tables are. */
function refuseUnless({ name, table, change, when = "true", unless }: Guard): string[] {
  return [
    `create function ${name}() returns trigger language plpgsql set search_path = pg_catalog as $$ begin ` +
      "perform set_config('search_path', quote_ident(tg_table_schema) || ', pg_temp', true); " +
      `if ${unless} then return ${change === "delete" ? "old" : "new"}; end if; ` +
      "raise exception '% is append-only', tg_table_name; end $$",
    `create trigger ${name} before ${change} on ${table} for each row when (${when}) execute function ${name}()`,
    ...(change === "delete"
      ? [`create trigger ${name}_whole before truncate on ${table} execute function refuse_change()`]
      : []),
  ];
}
