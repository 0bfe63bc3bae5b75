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

function pathsText(files: number, listed: readonly string[]): string {
  const paths = listed.slice(0, MAX_PATHS);
  const more = files > paths.length ? ", …" : "";
  return `${countText(files, "path")}${paths.length > 0 ? `: ${paths.join(", ")}${more}` : ""}`;
}

export function describeRun(run: Run): string[] {
  const { id, disposition, version, changes, ignored, evidence, deliveries, publication, began, base } = run;
  const paths = changes.listed.map(({ resource, path }) => (path ? `${resource}/${path}` : resource));
  const title = `${run.imported ? "Import" : "Run"} ${id}: ${disposition}`;
  return card(`${title}${version === undefined ? "" : ` as version ${version}`}`, [
    ["started", `${timeText(run.startedAt)}, from version ${(began ?? base).version}`],
    ["project", run.project],
    ["merged", began && `with version ${base.version}${run.imported ? "" : ", and checked again"}`],
    ["repairs", run.parent],
    ["restores", run.rollbackTo === undefined ? undefined : `version ${run.rollbackTo}`],
    ["changed", pathsText(changes.files, paths)],
    ["ignored", ignored && `${pathsText(ignored.files, ignored.listed)} (not kept)`],
    ["branch", run.branch],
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
