import type { VNode } from "preact";
import { numberText } from "../../shared/format.js";

interface BarProps {
  readonly label: string;
  readonly used: number;
  readonly capacity: number;
  /** What the full width stands for. Bars that are compared share it. */
  readonly scale?: number;
}

/** Use against a capacity. What is over sticks out past the end of the track. */
export function Bar({ label, used, capacity, scale = Math.max(used, capacity) }: BarProps): VNode {
  const width = (amount: number) => ({ width: `${(100 * Math.max(amount, 0)) / Math.max(scale, 1)}%` });
  const over = used - capacity;
  return (
    <div class="bar">
      <span class="soft">{label}</span>
      <span class="track" aria-hidden="true">
        <span class="used" style={width(Math.min(used, capacity))} />
        <span class={over > 0 ? "over" : "free"} style={width(Math.abs(over))} />
      </span>
      <span class="figure">
        {numberText(used)} of {numberText(capacity)}
        {over > 0 && <strong>, {numberText(over)} over</strong>}
      </span>
    </div>
  );
}
