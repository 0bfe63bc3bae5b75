import { type Difference, isMoney, type Json, valueAt } from "@sprag/core";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../../shared/format.js";
import { type Fields, isFields, isPath, meaningOf } from "./kinds.js";

const MAX_CHARACTERS = 2000;
const MAX_ENTRIES = 50;
const MAX_INLINE = 90;

/** Shows the first `limit` of `total`, and says plainly that there is more. */
export function useFold(
  total: number,
  limit: number,
  unit: string,
): [shown: number, more: ComponentChildren] {
  const [whole, setWhole] = useState(false);
  if (whole || total <= limit) return [total, null];
  return [
    limit,
    <button key="more" type="button" class="link more" onClick={() => setWhole(true)}>
      Show {counted(total - limit, `more ${unit}`)}
    </button>,
  ];
}

function Text({ text, exact }: { text: string; exact?: boolean }): VNode {
  const [shown, more] = useFold(text.length, MAX_CHARACTERS, "character");
  return (
    <>
      <code class={!exact && isPath(text) ? "path" : "string"}>{text.slice(0, shown)}</code> {more}
    </>
  );
}

/** An odd name is quoted, so that no name can pass for a path. */
function pathTo(path: string, name: string, inList: boolean): string {
  if (inList) return `${path}[${name}]`;
  const step = /^[\p{L}_$][\p{L}\d_$-]*$/u.test(name) ? name : JSON.stringify(name);
  return path ? `${path}.${step}` : step;
}

const fitsALine = (value: object): boolean =>
  Object.values(value).every((item) => typeof item !== "object") &&
  JSON.stringify(value).length <= MAX_INLINE;

/** Each part that fits a line, under its path. However deep a value is, it then takes two columns. */
function linesOf(value: object, path: string): [string, Json][] {
  return Object.entries(value).flatMap(([name, item]: [string, Json]): [string, Json][] => {
    const at = pathTo(path, name, Array.isArray(value));
    const isWhole =
      typeof item !== "object" || item === null || fitsALine(item) || meaningOf(item) !== undefined;
    return isWhole ? [[at, item]] : linesOf(item, at);
  });
}

interface ValueProps {
  readonly value: Json | undefined;
  readonly inline?: boolean;
  /** Money, times and paths are shown as they are stored. */
  readonly exact?: boolean;
}

function Nested({ value, inline, exact }: ValueProps & { value: object }): VNode {
  const lines = linesOf(value, "");
  const [shown, more] = useFold(lines.length, MAX_ENTRIES, "line");
  return (
    <>
      <dl class={inline ? "fields inline" : "fields"}>
        {lines.slice(0, shown).map(([path, item]) => (
          <div key={path}>
            <dt>{path}</dt>
            <dd>
              <Value value={item} exact={exact} inline />
            </dd>
          </div>
        ))}
      </dl>
      {more}
    </>
  );
}

function ShortList({ items }: { items: readonly Json[] }): VNode {
  return (
    <ul class="fields inline">
      {items.map((item, index) => (
        <li key={index}>
          <Value value={item} />
        </li>
      ))}
    </ul>
  );
}

/** Any JSON, whole. Text is set apart from numbers, so that "5" and 5 differ. */
export function Value({ value, inline, exact }: ValueProps): VNode {
  if (value === undefined || (value === null && !exact))
    return <span class="soft">{value === null ? "none" : "nothing"}</span>;
  const meaning = exact ? undefined : meaningOf(value);
  if (meaning !== undefined) return <span>{meaning}</span>;
  if (typeof value === "string") return <Text text={value} exact={exact} />;
  if (typeof value !== "object" || value === null) return <code>{String(value)}</code>;
  if (!exact && Array.isArray(value) && value.length > 0 && fitsALine(value))
    return <ShortList items={value} />;
  if (Object.keys(value).length > 0) return <Nested value={value} inline={inline} exact={exact} />;
  return <span class="soft">{Array.isArray(value) ? "an empty list" : "empty"}</span>;
}

interface Row {
  readonly path: string;
  readonly left?: Json;
  readonly right?: Json;
  /** Whether the row is one to look at. */
  readonly differs: boolean;
  readonly unchecked?: boolean;
}

interface ComparisonProps {
  readonly heads: readonly [string, string];
  readonly rows: readonly Row[];
  readonly tone: "accent" | "doubt" | "bad";
}

function Comparison({ heads, rows, tone }: ComparisonProps): VNode {
  const [shown, more] = useFold(rows.length, MAX_ENTRIES, "row");
  return (
    <>
      <table class="comparison">
        <thead>
          <tr>
            <th scope="col">Field</th>
            <th scope="col">{heads[0]}</th>
            <th scope="col">{heads[1]}</th>
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, shown).map(({ path, left, right, differs, unchecked }, index) => (
            <tr key={index} class={differs ? `differs ${tone}` : undefined}>
              <th scope="row">{path || "whole state"}</th>
              <td data-head={heads[0]}>
                <Value value={left} />
              </td>
              <td data-head={heads[1]}>
                {unchecked ? <span class="soft">not checked</span> : <Value value={right} />}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </>
  );
}

const own = (fields: Fields, name: string): Json | undefined =>
  Object.hasOwn(fields, name) ? fields[name] : undefined;

/** Pairs two states as a read is matched: objects by the expected fields, and lists by length and position. */
function rowsOf(left: Json | undefined, right: Json | undefined, path: string): Row[] {
  if (isFields(left) && meaningOf(left) === undefined && (isFields(right) || right === undefined)) {
    return Object.keys({ ...left, ...right }).flatMap((name) =>
      rowsOf(own(left, name), right && own(right, name), pathTo(path, name, false)),
    );
  }
  if (Array.isArray(left) && Array.isArray(right) && left.length === right.length && left.length > 0)
    return left.flatMap((item, index) => rowsOf(item, right[index], `${path}[${index}]`));
  const unchecked = right === undefined;
  return [
    { path, left, right, unchecked, differs: !unchecked && JSON.stringify(left) !== JSON.stringify(right) },
  ];
}

/** The state before beside the expected one, with what will change first. */
export function Outlook({ before, expected, head }: { before?: Json; expected?: Json; head: string }): VNode {
  const rows = rowsOf(before, expected, "").sort(
    (left, right) => Number(right.differs) - Number(left.differs),
  );
  return <Comparison heads={[head, "Expected after"]} rows={rows} tone="accent" />;
}

/** Only what differs between two wordings of a request. */
export function Changes({ was, now }: { was: Json; now: Json }): VNode {
  const rows = rowsOf(was, now, "").filter(({ differs, unchecked }) => differs || unchecked);
  const shown = rows.map((row) => ({ ...row, differs: true, unchecked: false }));
  return <Comparison heads={["Before", "Now"]} rows={shown} tone="doubt" />;
}

/** A difference in money is found in its minor units. The state that was read has its currency. */
export function Differences({
  differences,
  state,
}: {
  differences: readonly Difference[];
  state?: Json;
}): VNode {
  const rows = differences.map(({ path, expected, observed }): Row => {
    const whole = path.replace(/\.?minor$/, "");
    const money =
      whole === path || state === undefined
        ? undefined
        : valueAt(state, whole.split(/[.[\]]/).filter(Boolean));
    return isMoney(money) && typeof expected === "number"
      ? { path: whole, left: { ...money, minor: expected }, right: money, differs: true }
      : { path, left: expected, right: observed, differs: true };
  });
  return <Comparison heads={["Expected", "Found"]} rows={rows} tone="bad" />;
}

/** Labelled facts in a row. One with no value is left out. */
export function Facts({ facts }: { facts: Readonly<Record<string, ComponentChildren>> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([label, fact]) =>
          fact && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{fact}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
