import { blocks } from "@sprag/ledger";
import type { Engine } from "./engine/engine.js";

/** What one rule, limit, breaker or state has done in a scope. */
export interface Stat {
  readonly kind: "rule" | "limit" | "breaker" | "state";
  readonly name: string;
  /** How many calls it blocked or, in observe mode, would have. */
  readonly blocks: number;
  /** How many of those ran, because the policy only observed. It is absent where there are none. */
  readonly observed?: number;
  /** In how many missions. */
  readonly missions: number;
  /** In how many of those every effect that it blocked went through afterwards. */
  readonly recovered: number;
}

const KINDS: Readonly<Record<string, Stat["kind"]>> = {
  rule: "rule",
  limit: "limit",
  breaker: "breaker",
  precondition: "state",
};

/** Most blocks first. What this firewall's policy has and never blocked is listed with zeros. */
export async function statsOf(engine: Engine, scope: string): Promise<Stat[]> {
  const recorded = (await engine.read(scope, blocks.stats)).flatMap(({ code, observed, ...counts }) => {
    const kind = KINDS[code];
    return kind ? [{ kind, ...counts, ...(observed > 0 && { observed }) }] : [];
  });
  const { rules, limits, breakers, states } = engine.policy;
  const declared = [
    ...rules.filter(({ action }) => action === "deny").map(({ name }) => ({ kind: "rule", name }) as const),
    ...limits.map(({ name }) => ({ kind: "limit", name }) as const),
    ...breakers.map(({ name }) => ({ kind: "breaker", name }) as const),
    ...[...states.keys()].map((name) => ({ kind: "state", name }) as const),
  ];
  const quiet = declared
    .filter(({ kind, name }) => !recorded.some((stat) => stat.kind === kind && stat.name === name))
    .map((part) => ({ ...part, blocks: 0, missions: 0, recovered: 0 }));
  return [...recorded, ...quiet].sort(
    (left, right) => right.blocks - left.blocks || (left.name < right.name ? -1 : 1),
  );
}
