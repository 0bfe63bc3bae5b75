import type { Reason } from "@sprag/core";
import type { VNode } from "preact";
import { Value } from "../parts/values.js";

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
            <dt>
              <Value value={param} />
            </dt>
            <dd>
              <Value value={value} />
              <div class={accepted ? "soft" : undefined}>
                {accepted ? (
                  "From "
                ) : sources.length > 0 ? (
                  <strong>Only from </strong>
                ) : (
                  <strong>From no source</strong>
                )}
                {sources.length > 0 && <Value value={sources.join(", ")} />}
              </div>
            </dd>
          </div>
        ))}
      </dl>
    </section>
  );
}
