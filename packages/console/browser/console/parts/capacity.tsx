import type { Outlook } from "@sprag/core";
import type { VNode } from "preact";
import type { Capacity } from "../../../src/queries/capacity.js";
import { numberText } from "../../shared/format.js";
import { Bar } from "./bars.js";
import { valueText } from "./words.js";

interface Promised {
  readonly id: string;
  readonly service: Readonly<Record<string, number>>;
  readonly window?: { readonly start: string; readonly end: string };
}

/** What a replan records on each side of itself. */
interface PlanState {
  readonly capacity: number;
  readonly remaining: Readonly<Record<string, number>>;
  readonly obligations: readonly Promised[];
}

const statesOf = ({ before, expected }: Outlook) =>
  ({ before, after: expected }) as unknown as Readonly<Record<"before" | "after", PlanState>>;

function changeText(was: Promised | undefined, { service, window }: Promised): string {
  const changes = Object.entries(service)
    .filter(([name, amount]) => amount !== was?.service[name])
    .map(([name, amount]) => `${name} goes from ${was?.service[name]} to ${amount}`);
  if (window && JSON.stringify(window) !== JSON.stringify(was?.window))
    changes.push(`moves to ${valueText(window)}`);
  return changes.join(", ") || "the same service, from other resources";
}

/** What a plan does to each promise that it touches. */
export function PlanChanges({ plan }: { plan: Outlook }): VNode {
  const { before, after } = statesOf(plan);
  return (
    <ul class="tight">
      {after.obligations.map((changed) => (
        <li key={changed.id}>
          <strong>{changed.id}</strong>:{" "}
          {changeText(
            before.obligations.find(({ id }) => id === changed.id),
            changed,
          )}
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
