import type { Reason } from "@sprag/core";
import type { VNode } from "preact";
import { Pill } from "../../shared/status.js";
import { Value } from "../parts/values.js";
import { clipped } from "../parts/words.js";

/** Where each value that the policy has checked came from. It shows nothing for a request with no such reason. */
export function Origins({ reasons }: { reasons: readonly Reason[] }): VNode | null {
  const values = reasons.flatMap(({ origins = [] }) => origins);
  if (values.length === 0) return null;
  return (
    <section class="tight">
      <h3>Where each value came from</h3>
      <dl class="facts">
        {values.map(({ param, value, sources, accepted }, index) => (
          <div key={index}>
            <dt>{clipped(param)}</dt>
            <dd>
              <Value value={value} />
              <div>
                <Pill tone={accepted ? "plain" : "doubt"}>
                  {sources.length > 0
                    ? `${accepted ? "From" : "Only from"} ${sources.join(", ")}`
                    : "From no source"}
                </Pill>
              </div>
            </dd>
          </div>
        ))}
      </dl>
    </section>
  );
}
