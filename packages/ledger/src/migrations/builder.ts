import type { ColumnDefinitionBuilder, CreateIndexBuilder, CreateTableBuilder, Kysely } from "kysely";
import type { Grammar } from "../dialect.js";

/** A type that ends in `?` may be null. */
type Columns = Readonly<Record<string, "text" | "text?" | "bigint" | "bigint?">>;

/** How a migration declares tables. Released migrations rely on it, so what it builds never changes. */
export interface Builder {
  table(name: string, key: Columns, columns: Columns): Promise<void>;
  /** A table of small rows. */
  compactTable(name: string, key: Columns, columns?: Columns): Promise<void>;
  index(name: string, on: string, columns: string[]): CreateIndexBuilder<string>;
}

export function builderOn(db: Kysely<unknown>, grammar: Grammar): Builder {
  function define(name: string, key: Columns, columns: Columns): CreateTableBuilder<string, string> {
    let builder: CreateTableBuilder<string, string> = db.schema.createTable(name);
    for (const [column, type] of Object.entries({ ...key, ...columns })) {
      const nullability = (definition: ColumnDefinitionBuilder) =>
        type.endsWith("?") ? definition : definition.notNull();
      builder = builder.addColumn(column, type.startsWith("text") ? grammar.text : "bigint", nullability);
    }
    return builder.addPrimaryKeyConstraint(`${name}_pk`, Object.keys(key));
  }
  return {
    table: (name, key, columns) => define(name, key, columns).execute(),
    compactTable: (name, key, columns = {}) => grammar.compact(define(name, key, columns)).execute(),
    index: (name, on, columns) => db.schema.createIndex(name).on(on).columns(columns),
  };
}
