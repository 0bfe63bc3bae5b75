import type { Outlook } from "@sprag/core";
import type { Capacity } from "@sprag/firewall";
import type { VNode } from "preact";
import { numberText } from "../shared/format.js";
import { Bar } from "./bars.js";
import { fieldsText } from "./words.js";

/** What a replan records on each side of itself. */
interface PlanState {
  readonly capacity: number;
  readonly remaining: Readonly<Record<string, number>>;
  readonly obligations: readonly { readonly id: string; readonly service: Record<string, number> }[];
}

const statesOf = ({ before, expected }: Outlook) =>
  ({ before, after: expected }) as unknown as Readonly<Record<"before" | "after", PlanState>>;

/** What a plan does to each promise that it touches. */
export function PlanChanges({ plan }: { plan: Outlook }): VNode {
  const { before, after } = statesOf(plan);
  return (
    <ul class="tight">
      {after.obligations.map(({ id, service }) => (
        <li key={id}>
          <strong>{id}</strong> goes from{" "}
          {fieldsText(before.obligations.find((was) => was.id === id)?.service)} to {fieldsText(service)}
        </li>
      ))}
    </ul>
  );
}

interface CapacityProps {
  readonly capacity: Capacity;
  readonly plan?: Outlook;
  readonly withNow?: boolean;
}

/** Each resource before a plan and after it. */
export function CapacityBars({
  capacity: { resources, capacityVersion },
  plan,
  withNow,
}: CapacityProps): VNode {
  const states = plan && statesOf(plan);
  // A plan records what was left. That gives a bar only against the capacity of its own time.
  const comparable = states?.before.capacity === capacityVersion;
  return (
    <div class="capacity">
      {Object.entries(resources).map(([name, { capacity, reserve, remaining, timed }]) => {
        const usable = capacity - reserve;
        const [before, after] = [states?.before.remaining[name], states?.after.remaining[name]];
        const left = {
          ...(comparable && { Before: before, After: after }),
          ...(withNow && { Now: remaining }),
        };
        const bars = Object.entries(left).map(([label, amount = 0]) => ({ label, used: usable - amount }));
        const scale = Math.max(usable, ...bars.map(({ used }) => used));
        return (
          <div key={name}>
            <p>
              <strong>{name}</strong> {timed && <span class="soft">minutes</span>}
            </p>
            {bars.map((bar) => (
              <Bar key={bar.label} {...bar} capacity={usable} scale={scale} />
            ))}
            {!comparable && before !== undefined && after !== undefined && (
              <p class="soft">
                Under an earlier capacity, {numberText(before)} was left before the plan and{" "}
                {numberText(after)} after.
              </p>
            )}
          </div>
        );
      })}
    </div>
  );
}
