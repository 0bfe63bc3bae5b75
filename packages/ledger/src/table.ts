import type {
  Compilable,
  Kysely,
  OnConflictBuilder,
  OnConflictDoNothingBuilder,
  OnConflictUpdateBuilder,
  SelectQueryBuilder,
  UpdateQueryBuilder,
  UpdateResult,
} from "kysely";
import type { Revision } from "./dialect.js";
import { KEYS, type Tables } from "./schema.js";
import { asInserted, type In, type Session, type Statement, statement } from "./statement.js";

type Name = keyof Tables;
type Row<Table extends Name> = Omit<Tables[Table], "scope">;
type Column<Table extends Name> = keyof Row<Table> & string;
/** A new row names every column. `undefined` is stored as null. */
type NewRow<Table extends Name> = {
  readonly [Key in keyof Row<Table>]: Row<Table>[Key] | (null extends Row<Table>[Key] ? undefined : never);
};
export type Select<Table extends Name> = SelectQueryBuilder<Tables, Table, object>;
type Update<Table extends Name> = UpdateQueryBuilder<Tables, Table, Table, UpdateResult>;
type Query<Given, Result> = (
  session: Session,
  parameters: Given,
  revision?: Revision,
) => Promise<readonly Result[]>;

/** Declares a statement on the rows whose `equal` columns are as given. As in `statement`, `p` holds placeholders. */
type Starter<Table extends Name, Start> = <Equal extends Column<Table>, Result, Extra = unknown>(
  equal: readonly Equal[],
  finish: (query: Start, p: Extra, db: Kysely<Tables>) => Compilable<Result>,
) => Statement<Pick<Row<Table>, NoInfer<Equal>> & Omit<Extra, "scope">, Result>;

/** The statements of one table. Each is compiled once, and touches only the rows of the session's scope. */
export interface TableOf<Table extends Name> {
  /** The row that has these values. */
  get<Equal extends Column<Table>>(
    session: Session,
    equal: Pick<Row<Table>, Equal>,
  ): Promise<Row<Table> | undefined>;
  insert: Query<NewRow<Table>, unknown>;
  insertIfAbsent: Query<NewRow<Table>, unknown>;
  /** As `insertIfAbsent`, but it waits to hear whether the row was new. */
  tryInsert(session: Session, row: NewRow<Table>): Promise<boolean>;
  /** Inserts a row, or replaces the one with its primary key. */
  put: Query<NewRow<Table>, unknown>;
  update<Equal extends Column<Table>>(
    session: Session,
    equal: Pick<Row<Table>, Equal>,
    changes: Partial<Omit<Row<Table>, Equal>>,
  ): Promise<unknown>;
  remove: Query<Partial<Row<Table>>, unknown>;

  selecting: Starter<Table, Select<Table>>;
  updating: Starter<Table, Update<Table>>;
  /** Declares an insert that says what becomes of the row that has its primary key. */
  upserting(
    resolve: (conflict: OnConflictBuilder<Tables, Table>, p: Row<Table>) => Resolution,
  ): Query<NewRow<Table>, unknown>;
  /** Starts a subquery on the rows whose `equal` columns are as in `p`. */
  from<Equal extends Column<Table> = never>(
    db: Kysely<Tables>,
    p: In<Pick<Row<Table>, NoInfer<Equal>>>,
    ...equal: Equal[]
  ): Select<Table>;
}

/** The tables that serve every scope. */
const UNSCOPED: { [Table in Name as "scope" extends keyof Tables[Table] ? never : Table]: true } = {
  sprag_migration: true,
  ledger: true,
  signing_keys: true,
  request_digests: true,
  owner_sets: true,
  gauges: true,
  settings: true,
  erasure_keys: true,
  source_words: true,
  source_phrases: true,
};

// Kysely cannot check a query on a table that is only known at run time. `TableOf` checks the callers instead.
// biome-ignore lint/suspicious/noExplicitAny: see above.
type Unchecked = any;
type Resolution =
  OnConflictDoNothingBuilder<Unchecked, Unchecked> | OnConflictUpdateBuilder<Unchecked, Unchecked>;
type Build = (db: Unchecked, p: Unchecked) => Compilable<Unchecked>;

export function table<Table extends Name>(name: Table): TableOf<Table> {
  const key: readonly string[] = KEYS[name];
  const scoped = (columns: readonly string[]) => (name in UNSCOPED ? columns : ["scope", ...columns]);
  const pick = (p: Unchecked, columns: readonly string[]) =>
    Object.fromEntries(columns.map((column) => [column, p[column]]));
  // A chain and not `and()`, whose brackets would keep PostgreSQL's updates from being merged.
  const matching = (query: Unchecked, p: Unchecked, equal: readonly string[]) =>
    scoped(equal).reduce((narrowed, column) => narrowed.where(column, "=", p[column]), query);
  const starter =
    (start: "selectFrom" | "updateTable"): Starter<Table, Unchecked> =>
    (equal, finish) =>
      statement((db: Unchecked, p: Unchecked) => finish(matching(db[start](name), p, equal), p, db));

  const compiled = new Map<string, Query<object, Unchecked>>();
  const once = (shape: string, build: Build) => {
    if (!compiled.has(shape)) compiled.set(shape, statement(build));
    return compiled.get(shape) as Query<object, Unchecked>;
  };

  /** Every row names every column, so the first one settles the statement. */
  const inserting = (finish: (insert: Unchecked, p: Unchecked, columns: string[]) => Compilable<unknown>) => {
    let query: Query<object, unknown> | undefined;
    return (session: Session, row: object, revision?: Revision) => {
      query ??= statement((db: Unchecked, p: Unchecked) =>
        finish(db.insertInto(name).values(pick(p, scoped(Object.keys(row)))), p, Object.keys(row)),
      );
      return query(session, row, revision);
    };
  };
  const upserting = (resolve: (conflict: Unchecked, p: Unchecked, columns: string[]) => Resolution) =>
    inserting((insert, p, columns) =>
      insert.onConflict((conflict: Unchecked) => resolve(conflict.columns(key), p, columns)),
    );
  const insertReturning = inserting((insert) =>
    insert.onConflict((conflict: Unchecked) => conflict.doNothing()).returning(key),
  );

  return {
    async get(session, equal) {
      const columns = Object.keys(equal);
      const select = once(`get ${columns}`, (db, p) => matching(db.selectFrom(name), p, columns).selectAll());
      return (await select(session, equal))[0];
    },
    insert: inserting((insert) => insert),
    insertIfAbsent: upserting((conflict) => conflict.doNothing()),
    tryInsert: async (session, row) => (await insertReturning(session, row)).length > 0,
    put: upserting((conflict, _, columns) =>
      conflict.doUpdateSet(asInserted(...columns.filter((column) => !key.includes(column)))),
    ),
    update(session, equal, changes) {
      const [columns, changed] = [Object.keys(equal), Object.keys(changes)];
      const update = once(`update ${columns} ${changed}`, (db, p) =>
        matching(db.updateTable(name), p, columns).set(pick(p, changed)),
      );
      // Not a literal that starts with a spread, which V8 is slow to extend.
      return update(session, Object.assign({}, equal, changes));
    },
    remove(session, equal) {
      const columns = Object.keys(equal);
      return once(`remove ${columns}`, (db, p) => matching(db.deleteFrom(name), p, columns))(session, equal);
    },
    selecting: starter("selectFrom"),
    updating: starter("updateTable"),
    upserting,
    from: (db, p, ...equal) => matching(db.selectFrom(name), p, equal),
  };
}
