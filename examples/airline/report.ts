import type { Replayed } from "./replay.js";

const USUAL = ["blocked", "verified", "unverified", "mismatch", "failed"];

function table(rows: readonly (readonly (string | number)[])[]): string[] {
  const width = (column: number) => Math.max(...rows.map((row) => String(row[column]).length));
  return rows.map((row) =>
    row.map((cell, at) => String(cell)[at === 0 ? "padEnd" : "padStart"](width(at))).join("  "),
  );
}

function tally(names: readonly string[]): [string, number][] {
  return [...new Set(names)].map((name) => [`  ${name}`, names.filter((other) => other === name).length]);
}

/** The outcomes by tool, the blocks by rule, and the mismatches by field. */
export function report(results: readonly Replayed[]): string {
  const outcomes = results.map(({ outcome }) => outcome);
  const statuses = [...new Set([...USUAL, ...outcomes.map(({ status }) => status)])];
  const row = (label: string, calls: readonly Replayed[]) => [
    label,
    calls.length,
    calls.reduce((sum, { dispatches }) => sum + dispatches, 0),
    ...statuses.map((status) => calls.filter(({ outcome }) => outcome.status === status).length),
  ];
  const tools = [...new Set(results.map(({ tool }) => tool))].sort();
  const rules = outcomes.flatMap((outcome) =>
    outcome.status === "blocked" ? outcome.reasons.map(({ name, code }) => name ?? code) : [],
  );
  const fields = outcomes.flatMap((outcome) =>
    outcome.status === "mismatch" ? (outcome.differences ?? []).map(({ path }) => path) : [],
  );
  return [
    ...table([
      ["tool", "calls", "dispatched", ...statuses],
      ...tools.map((name) =>
        row(
          name,
          results.filter(({ tool }) => tool === name),
        ),
      ),
      row("all", results),
    ]),
    "",
    "Blocks by rule (a call can break more than one):",
    ...table(tally(rules)),
    "",
    "The tool reported success, and the read after it disagreed on:",
    ...table(tally(fields)),
  ].join("\n");
}
