import type { Settlement } from "@sprag/core";
import type { VNode } from "preact";
import { STATUSES, type Status } from "../../shared/status.js";
import { Differences, Value } from "./values.js";

/** Whose word a status rests on. */
export function groundsText(status: Status, settlement: Settlement | undefined): string {
  if (settlement?.resolvedBy) return `On the word of ${settlement.resolvedBy}. No read confirms it.`;
  if (status === "unverified" && settlement?.reply === "ok")
    return "On the tool's own word. No read confirms it.";
  if (status === "unknown" && !settlement)
    return "Its worker went silent, so it may or may not have happened.";
  return STATUSES[status].meaning;
}

/** What the read found, and what the tool said. The second is never shown as a finding. */
export function Findings({ settlement }: { settlement: Settlement }): VNode {
  const { differences = [], result, error, warnings = [] } = settlement;
  const word = error ?? result;
  return (
    <>
      {differences.length > 0 && <Differences differences={differences} state={settlement.observed} />}
      {warnings.map((warning) => (
        <p key={warning} class="soft">
          {warning}
        </p>
      ))}
      {word !== undefined && word !== null && (
        <details open={error !== undefined}>
          <summary>The tool's own word, which proves nothing</summary>
          <div class="inset output">
            <Value value={word} />
          </div>
        </details>
      )}
    </>
  );
}
