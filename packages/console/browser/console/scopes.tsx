import type { VNode } from "preact";
import { countText } from "../shared/format.js";
import { Pill } from "../shared/status.js";
import { type Standing, useLive } from "./state/live.js";
import { currentRoute } from "./state/route.js";

type Work = Pick<Standing, "scope" | "mine" | "attention">;

function workText({ mine, attention }: Work): string {
  const parts = [
    mine > 0 && `${countText(mine)} for you`,
    attention > 0 && `${countText(attention)} to look at`,
  ];
  return parts.filter(Boolean).join(", ");
}

/** The session's scopes, each with the work that waits in it. */
export function ScopeSwitch({ standing }: { standing: Standing }): VNode {
  const { data = [] } = useLive<Work[]>("scopes", "seldom");
  const others = data.filter(({ scope }) => scope !== standing.scope);
  const elsewhere = others.reduce((sum, { mine, attention }) => sum + mine + attention, 0);
  return (
    <>
      <select
        aria-label="Scope"
        value={standing.scope}
        onChange={({ currentTarget }) =>
          location.assign(
            `#/${currentRoute().section}?${new URLSearchParams({ scope: currentTarget.value })}`,
          )
        }
      >
        {standing.scopes.map((scope) => {
          const work = others.find((other) => other.scope === scope);
          const text = work && workText(work);
          return (
            <option key={scope} value={scope}>
              {text ? `${scope}: ${text}` : scope}
            </option>
          );
        })}
      </select>
      {elsewhere > 0 && <Pill tone="accent">{countText(elsewhere)} elsewhere</Pill>}
    </>
  );
}
