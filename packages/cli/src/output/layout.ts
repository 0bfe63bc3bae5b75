import { type CallRecord, type Effect, ERASED, isAlias } from "@sprag/core";

/** A label and its value. A row with no value is left out. */
export type Row = readonly [label: string, value: string | undefined];

const LABEL_WIDTH = 9;

/** A heading with labelled rows under it. */
export function card(heading: string, rows: readonly Row[]): string[] {
  const lines = rows.flatMap(([label, value]) => (value ? [`  ${label.padEnd(LABEL_WIDTH)} ${value}`] : []));
  return [heading, ...lines, ""];
}

/** Rows in aligned columns. */
export function table(rows: readonly (readonly (string | number)[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, String(row[column]).length), 0),
  );
  return rows.map((row) =>
    row
      .map((cell, column) => String(cell).padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

/** The end of a command's help. */
export function examples(...commands: readonly string[]): string {
  return `\nExamples:\n${commands.map((command) => `  sprag ${command}`).join("\n")}`;
}

/** A grant may be given to last longer than a `Date` can say. */
const LAST_DATE_MS = 8.64e15;

export function timeText(ms: number): string {
  return new Date(Math.min(ms, LAST_DATE_MS)).toISOString().replace(/\.\d+Z$/, "Z");
}

export function countText(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function effectText({ type, params, fingerprint }: Effect): string {
  return `${type} ${isAlias(fingerprint) ? ERASED : JSON.stringify(params)}`;
}

/** What a call is and who made it. Nothing is cut: an owner answers for all of it. */
export function callRows(
  call: CallRecord & { description?: string; before?: unknown; expected?: unknown },
): Row[] {
  return [
    ["what", call.description],
    ["effect", effectText(call.effect)],
    ["target", call.effect.targets.join(", ")],
    ...(call.parts ?? []).map((part): Row => ["amounts to", effectText(part)]),
    ["call", `${call.tool} ${call.erased ? ERASED : JSON.stringify(call.args)}`],
    ["server", call.server],
    ["mission", call.mission],
    ["actor", call.actor],
    ["draws on", call.obligation],
    ["facts", JSON.stringify(call.facts)],
    ["before", JSON.stringify(call.before)],
    ["expected", JSON.stringify(call.expected)],
  ];
}
