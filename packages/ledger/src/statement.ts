import { sha256Hex } from "@sprag/core";
import {
  type Compilable,
  type Kysely,
  type KyselyPlugin,
  OperationNodeTransformer,
  type RawBuilder,
  sql,
  ValueNode,
} from "kysely";
import type { Aliases } from "./aliases.js";
import type { About, Connection, Grammar, Revision, SqlValue } from "./dialect.js";
import { type Footprint, footprintOf } from "./footprint.js";
import type { Tables } from "./schema.js";

/** What a statement runs in. */
export interface Session {
  readonly scope: string;
  readonly grammar: Grammar;
  readonly connection: Connection;
  readonly aliases: Aliases;
}

/** Stands for a parameter while a statement is compiled. */
class Slot {
  constructor(readonly name: string) {}
}

const slots = new Proxy({}, { get: (_, name) => new Slot(String(name)) });

/** A statement's parameters. `scope` is always the session's own, so that no query can name another. */
export type In<Parameters = unknown> = Parameters & { readonly scope: string };

/**
 * A query that Kysely builds and compiles once per database, instead of once per call. `build` is given
 * placeholders and not values, so it may only pass them on.
 *
 * On a call's path, seek one key at a time, and make such reads together. For a list or a join, PostgreSQL
 * reads the whole scope whenever its statistics say that the scope is small.
 */
export function statement<Parameters extends In, Row>(
  build: (db: Kysely<Tables>, parameters: Parameters, grammar: Grammar) => Compilable<Row>,
): Statement<Omit<Parameters, "scope">, Row> {
  const compiled = new Map<Grammar, Compiled>();
  const on = (grammar: Grammar): Compiled => {
    let query = compiled.get(grammar);
    if (!query) {
      query = compile(build(grammar.db.withPlugin(WRITE_OUT_CONSTANTS), slots as Parameters, grammar));
      compiled.set(grammar, query);
    }
    return query;
  };
  async function run({ scope, grammar, connection }: Session, given: object, revision?: Revision) {
    const query = on(grammar);
    const values = valuesOf(query, scope, given);
    if (!connection.defer || query.givesRows)
      return connection.query(query.sql, values, query) as readonly Row[];
    connection.defer(query.sql, values, revision ? { footprint: query.footprint, revision } : query);
    return [];
  }
  const after: Statement<object, Row>["after"] = ({ scope, grammar, connection }, given, revise) => {
    if (!connection.defer) return undefined;
    const query = on(grammar);
    return { text: query.sql, values: valuesOf(query, scope, given), revise: revise as Revision["revise"] };
  };
  return Object.assign(run, { after });
}

export interface Statement<Given, Row> {
  (session: Session, parameters: Given, revision?: Revision): Promise<readonly Row[]>;
  /** For a write to pass on: what this read gives after it. The next job in a shared transaction then need not ask. */
  after(session: Session, parameters: Given, revise: (rows: Row[]) => Row[]): Revision | undefined;
}

interface Compiled extends About {
  readonly sql: string;
  readonly parameters: readonly unknown[];
  readonly givesRows: boolean;
}

function valuesOf({ parameters }: Compiled, scope: string, given: object): SqlValue[] {
  return parameters.map((parameter) => {
    if (!(parameter instanceof Slot)) return parameter as SqlValue;
    return parameter.name === "scope"
      ? scope
      : ((given as Record<string, SqlValue | undefined>)[parameter.name] ?? null);
  });
}

function compile(builder: Compilable<unknown>): Compiled {
  const compiled = builder.compile();
  const { sql: text, parameters, query } = compiled;
  const givesRows =
    query.kind === "SelectQueryNode" || ("returning" in query && query.returning !== undefined);
  let known: { footprint: Footprint } | undefined;
  return {
    sql: text,
    // A copy, because V8 is slow over a frozen array.
    parameters: [...parameters],
    givesRows,
    get footprint() {
      known ??= { footprint: footprintOf(compiled) };
      return known.footprint;
    },
  };
}

class ConstantWriter extends OperationNodeTransformer {
  protected override transformValue(node: ValueNode): ValueNode {
    return node.value instanceof Slot ? node : ValueNode.createImmediate(node.value);
  }
}

/** SQLite plans a statement again at every run if its limit is a parameter. */
const WRITE_OUT_CONSTANTS: KyselyPlugin = {
  transformQuery: ({ node }) => new ConstantWriter().transformNode(node),
  transformResult: async ({ result }) => result,
};

/** For an upsert: sets each column to the value that the insert gave it. */
export function asInserted<Column extends string>(...columns: Column[]): Record<Column, RawBuilder<never>> {
  const pairs = columns.map((column) => [column, sql.ref(`excluded.${column}`)]);
  return Object.fromEntries(pairs);
}

/** Text of any length and content as a value that every database can index. Different texts stay different. */
export function indexable(text: string): string {
  return /^[ -"$-~][ -~]{0,199}$|^$/.test(text) ? text : `#${sha256Hex(text)}`;
}

/** The keys that the row for a text may have: its own, and then its aliases. */
export function spellingsOf({ aliases }: Session, text: string): string[] {
  const own = indexable(text);
  return aliases.inUse ? [own, ...aliases.of(own)] : [own];
}

/** The keyed hash that an erasure puts in place of a text. */
export function aliasOf({ aliases }: Session, text: string): string {
  return aliases.newest(indexable(text));
}

/** The first row that is found under any of some keys. They are read together. */
export async function firstUnder<Row>(
  keys: readonly string[],
  read: (key: string) => Promise<readonly Row[]>,
): Promise<Row | undefined> {
  return keys.length === 1
    ? (await read(keys[0] as string))[0]
    : (await Promise.all(keys.map(read))).flat()[0];
}

/** Parses a column that this package wrote. */
export function stored<T>(json: string): T {
  return JSON.parse(json) as T;
}
