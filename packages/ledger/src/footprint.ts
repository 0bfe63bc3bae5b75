import {
  AndNode,
  BinaryOperationNode,
  ColumnNode,
  type CompiledQuery,
  DeleteQueryNode,
  InsertQueryNode,
  type OperationNode,
  OperatorNode,
  PrimitiveValueListNode,
  RawNode,
  ReferenceNode,
  SelectQueryNode,
  TableNode,
  UpdateQueryNode,
  ValueNode,
  ValuesNode,
} from "kysely";
import type { SqlValue } from "./dialect.js";
import { KEYS } from "./schema.js";

/** Some rows of a table: those whose columns equal the parameters at these places, before the statement and after. */
export interface Rows {
  readonly table: string;
  readonly equal: ReadonlyMap<string, number>;
}

/** What a statement reads or changes at most, or `undefined` where its query does not show that. */
export type Footprint = readonly Rows[] | undefined;

class Unclear extends Error {}

export function footprintOf({ query, parameters }: CompiledQuery): Footprint {
  const rowsOf = (table: OperationNode | undefined, pairs: readonly Pair[]): Rows => {
    if (!table || !TableNode.is(table)) throw new Unclear();
    const places = pairs.map(([column, value]) => [column, parameters.indexOf(value)] as const);
    return { table: table.table.identifier.name, equal: new Map(places.filter(([, place]) => place >= 0)) };
  };
  try {
    if (InsertQueryNode.is(query)) return [rowsOf(query.into, insertedBy(query))];
    if (DeleteQueryNode.is(query)) return [rowsOf(query.from.froms[0], equalIn(query.where?.where))];
    if (UpdateQueryNode.is(query)) {
      const changed = (query.updates ?? []).map(({ column }) => columnOf(column));
      if (changed.includes(undefined)) throw new Unclear();
      return [
        rowsOf(
          query.table,
          equalIn(query.where?.where).filter(([column]) => !changed.includes(column)),
        ),
      ];
    }
    return selectsIn(query).flatMap(({ from, joins, where }) => {
      if (joins || (from && from.froms.length > 1)) throw new Unclear();
      return from ? rowsOf(from.froms[0], equalIn(where?.where)) : [];
    });
  } catch (error) {
    if (error instanceof Unclear) return undefined;
    throw error;
  }
}

/** Whether two sets of rows can have one in common. */
export function mayOverlap(
  one: Rows,
  itsValues: readonly SqlValue[],
  other: Rows,
  otherValues: readonly SqlValue[],
): boolean {
  if (one.table !== other.table) return false;
  for (const [column, place] of one.equal) {
    const otherPlace = other.equal.get(column);
    if (otherPlace !== undefined && String(itsValues[place]) !== String(otherValues[otherPlace]))
      return false;
  }
  return true;
}

type Pair = readonly [column: string, value: unknown];

function columnOf(node: OperationNode): string | undefined {
  if (ReferenceNode.is(node)) return node.table ? undefined : columnOf(node.column);
  return ColumnNode.is(node) ? node.column.name : undefined;
}

function equalIn(node: OperationNode | undefined): Pair[] {
  if (node && AndNode.is(node)) return [...equalIn(node.left), ...equalIn(node.right)];
  if (!node || !BinaryOperationNode.is(node)) return [];
  const { leftOperand, operator, rightOperand } = node;
  const column = columnOf(leftOperand);
  const isEqual = OperatorNode.is(operator) && operator.operator === "=";
  return column !== undefined && isEqual && ValueNode.is(rightOperand) ? [[column, rightOperand.value]] : [];
}

/** Of a row that an insert may replace, only the primary key is known. */
function insertedBy({ into, columns = [], values, onConflict }: InsertQueryNode): Pair[] {
  const [row, ...others] = values && ValuesNode.is(values) ? values.values : [];
  if (!row || others.length > 0) return [];
  const given = PrimitiveValueListNode.is(row)
    ? row.values
    : row.values.map((node) => (ValueNode.is(node) ? node.value : undefined));
  const key: readonly string[] = KEYS[into?.table.identifier.name as keyof typeof KEYS] ?? [];
  return columns
    .map(({ column }, place): Pair => [column.name, given[place]])
    .filter(([column]) => !onConflict?.updates || key.includes(column));
}

/** Every select in a query, however deep. One that is written out as text cannot be seen. */
function selectsIn(node: unknown): SelectQueryNode[] {
  if (typeof node !== "object" || node === null) return [];
  const known = node as OperationNode;
  if (RawNode.is(known) && /\bfrom\b/i.test(known.sqlFragments.join(" "))) throw new Unclear();
  return [...(SelectQueryNode.is(known) ? [known] : []), ...Object.values(node).flatMap(selectsIn)];
}
