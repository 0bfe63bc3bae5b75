import type { Difference, Json } from "@sprag/core";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../shared/format.js";

const MAX_CHARACTERS = 2000;
const MAX_ENTRIES = 50;
const MAX_INLINE = 90;

type Fields = Readonly<Record<string, Json>>;

export const isFields = (value: Json | undefined): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Shows the first `limit` of `total`, and says plainly that there is more. */
function useFold(total: number, limit: number, unit: string): [shown: number, more: ComponentChildren] {
  const [whole, setWhole] = useState(false);
  if (whole || total <= limit) return [total, null];
  return [
    limit,
    <button key="more" type="button" class="link more" onClick={() => setWhole(true)}>
      Show {counted(total - limit, `more ${unit}`)}
    </button>,
  ];
}

function Text({ text }: { text: string }): VNode {
  const [shown, more] = useFold(text.length, MAX_CHARACTERS, "character");
  return (
    <>
      <code class="string">{text.slice(0, shown)}</code> {more}
    </>
  );
}

function Nested({ value }: { value: Fields | readonly Json[] }): VNode {
  const entries = Object.entries(value);
  const [shown, more] = useFold(entries.length, MAX_ENTRIES, "item");
  const flat = entries.every(([, item]) => typeof item !== "object");
  const inline = flat && JSON.stringify(value).length <= MAX_INLINE;
  return (
    <>
      <dl class={inline ? "fields inline" : "fields"}>
        {entries.slice(0, shown).map(([name, item]) => (
          <div key={name}>
            <dt>{Array.isArray(value) ? `#${Number(name) + 1}` : name}</dt>
            <dd>
              <Value value={item} />
            </dd>
          </div>
        ))}
      </dl>
      {more}
    </>
  );
}

/** Any JSON, exactly. Text is set apart from numbers, so that "5" and 5 differ. */
export function Value({ value }: { value: Json | undefined }): VNode {
  if (value === undefined) return <span class="soft">nothing</span>;
  if (typeof value === "string") return <Text text={value} />;
  if (typeof value !== "object" || value === null) return <code>{String(value)}</code>;
  if (Object.keys(value).length > 0) return <Nested value={value} />;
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

function Comparison({ heads, rows }: { heads: readonly [string, string]; rows: readonly Row[] }): VNode {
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
            <tr key={index} class={differs ? "differs" : undefined}>
              <th scope="row">{path || "whole state"}</th>
              <td>
                <Value value={left} />
              </td>
              <td>{unchecked ? <span class="soft">not checked</span> : <Value value={right} />}</td>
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
  if (isFields(left) && (isFields(right) || right === undefined)) {
    return Object.keys({ ...left, ...right }).flatMap((name) =>
      rowsOf(own(left, name), right && own(right, name), path ? `${path}.${name}` : name),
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
  return <Comparison heads={[head, "Expected after"]} rows={rows} />;
}

export function Differences({ differences }: { differences: readonly Difference[] }): VNode {
  const rows = differences.map(({ path, expected, observed }) => ({
    path,
    left: expected,
    right: observed,
    differs: true,
  }));
  return <Comparison heads={["Expected", "Found"]} rows={rows} />;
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
