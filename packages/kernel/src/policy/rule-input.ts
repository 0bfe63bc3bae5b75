import type { CallRecord } from "@sprag/core";
import type { RuleInput } from "./types.js";

/** A rule that takes its input for the params would compare `undefined`, and a `deny` would never match. */
const REFUSING_PARAMS = new Proxy(
  {},
  {
    get(base, name, input: RuleInput) {
      if (typeof name === "string" && Object.hasOwn(input.params, name))
        throw new TypeError(`${name} is a param. Write ({ params }) => params.${name}.`);
      return Reflect.get(base, name, input);
    },
  },
);

/** What a policy's functions are given. Its own keys cost nothing more to read. */
export function ruleInput(
  call: CallRecord,
  given: Pick<RuleInput, "params" | "before" | "facts" | "now">,
): RuleInput {
  const { effect, actor, mission, tool, server } = call;
  const { params, before, facts, now } = given;
  const target = effect.targets;
  return Object.freeze({
    __proto__: REFUSING_PARAMS,
    params,
    before,
    target,
    actor,
    mission,
    facts,
    tool,
    server,
    now,
  });
}
