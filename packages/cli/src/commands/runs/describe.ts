import type { Run, RunChange } from "@sprag/runs";
import { card, countText, type Row, timeText } from "../../output/layout.js";

const MAX_PATHS = 10;

/** Text of several lines as rows, so that none of them can pass for a line of Sprag's own. */
function rowsOf(label: string, text: string): Row[] {
  return text
    .trimEnd()
    .split(/\r?\n/)
    .map((line, index) => (index === 0 ? [label, line] : ["", `| ${line}`]));
}

export function describeRun(run: Run): string[] {
  const { id, disposition, version, changes, evidence, deliveries, publication } = run;
  const paths = changes.listed
    .slice(0, MAX_PATHS)
    .map(({ resource, path }) => (path ? `${resource}/${path}` : resource));
  const more = changes.files > paths.length ? ", …" : "";
  return card(`Run ${id}: ${disposition}${version === undefined ? "" : ` as version ${version}`}`, [
    ["started", `${timeText(run.startedAt)}, from version ${run.base.version}`],
    ["repairs", run.parent],
    ["restores", run.rollbackTo === undefined ? undefined : `version ${run.rollbackTo}`],
    [
      "changed",
      `${countText(changes.files, "path")}${paths.length > 0 ? `: ${paths.join(", ")}${more}` : ""}`,
    ],
    ["request", disposition === "pending" ? run.requestId : undefined],
    ...evidence.flatMap(({ message, output }) => rowsOf("evidence", `${message}\n${output ?? ""}`)),
    ["remote", publication && `${publication.status} ${publication.message ?? ""}`.trimEnd()],
    ...deliveries.map(
      ({ tool, status, message = "" }): Row => ["call", `${tool}: ${status} ${message}`.trimEnd()],
    ),
    ["files", run.kept ? undefined : run.erased ? "erased, with its paths and messages" : "no longer kept"],
  ]);
}

export function describeDifference({ resource, path, kind, form, patch }: RunChange): string[] {
  const heading = `${kind} ${path ? `${resource}/${path}` : resource}${form ? ` (${form})` : ""}`;
  const lines = patch === undefined ? ["(binary, or too large to show)"] : patch.split("\n").filter(Boolean);
  return [heading, ...lines.map((line) => line.replaceAll("\t", "    ")), ""];
}
