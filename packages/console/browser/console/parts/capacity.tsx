import type { Outlook } from "@sprag/core";
import type { VNode } from "preact";
import type { Capacity } from "../../../src/queries/capacity.js";
import { listText, numberText } from "../../shared/format.js";
import { Bar } from "./bars.js";
import { valueText } from "./words.js";

interface Undertaking {
  readonly id: string;
  readonly service: Readonly<Record<string, number>>;
  readonly window?: { readonly start: string; readonly end: string };
}

/** What a replan records on each side of itself. */
interface PlanState {
  readonly capacity: number;
  readonly remaining: Readonly<Record<string, number>>;
  readonly obligations: readonly Undertaking[];
}

const statesOf = ({ before, expected }: Outlook) =>
  ({ before, after: expected }) as unknown as Readonly<Record<"before" | "after", PlanState>>;

function changeText(was: Undertaking | undefined, { service, window }: Undertaking): string {
  const changes = Object.entries(service)
    .filter(([name, amount]) => amount !== was?.service[name])
    .map(([name, amount]) => `${name} goes from ${was?.service[name]} to ${amount}`);
  if (window && JSON.stringify(window) !== JSON.stringify(was?.window))
    changes.push(`moves to ${valueText(window)}`);
  return changes.join(", ") || "the same service, from other resources";
}

/** What taking on an obligation promises. */
export function Promised({ obligation: { id, service, window } }: { obligation: Undertaking }): VNode {
  const amounts = Object.entries(service).map(([name, amount]) => `a ${name} of ${numberText(amount)}`);
  return (
    <p>
      It promises <strong>{id}</strong>
      {amounts.length > 0 && ` ${listText(amounts)}`}
      {window && `, during ${valueText(window)}`}, and sets aside what that needs.
    </p>
  );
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
  /** What new work would take of each resource. */
  readonly taking?: Readonly<Record<string, number>>;
}

/** Each resource before a plan and after it. */
export function CapacityBars({
  capacity: { resources, capacityVersion },
  plan,
  withNow,
  taking,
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
          ...(taking && { After: remaining - (taking[name] ?? 0) }),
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
