import type { AttemptRecord } from "@sprag/core";
import type { ComponentChildren, VNode } from "preact";

export type Status = AttemptRecord["status"];

/** `proved` is the only green, and is kept for what an independent read has confirmed. */
export type Tone = "proved" | "plain" | "accent" | "doubt" | "bad";

export const STATUSES: Readonly<Record<Status, { label: string; tone: Tone; meaning: string }>> = {
  verified: { label: "Verified", tone: "proved", meaning: "An independent read shows the expected state." },
  unverified: { label: "Not verified", tone: "plain", meaning: "No independent read confirms it." },
  mismatch: {
    label: "Mismatch",
    tone: "bad",
    meaning: "The read afterwards does not show what was expected.",
  },
  failed: { label: "Did not happen", tone: "plain", meaning: "It is known not to have happened." },
  unknown: { label: "Unknown", tone: "doubt", meaning: "It may or may not have happened." },
  running: { label: "Running", tone: "plain", meaning: "The tool has not finished." },
};

export function Pill({ tone = "plain", children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return <span class={`pill ${tone}`}>{children}</span>;
}

export function StatusPill({ status }: { status: Status }): VNode {
  return <Pill tone={STATUSES[status].tone}>{STATUSES[status].label}</Pill>;
}

/** A pill for each status that has a count. */
export function StatusCounts({ counts }: { counts: Readonly<Partial<Record<Status, number>>> }): VNode {
  const present = (Object.keys(STATUSES) as Status[]).filter((status) => counts[status]);
  return (
    <p class="pills">
      {present.map((status) => (
        <Pill key={status} tone={STATUSES[status].tone}>
          {counts[status]?.toLocaleString("en-GB")} {STATUSES[status].label.toLowerCase()}
        </Pill>
      ))}
    </p>
  );
}
