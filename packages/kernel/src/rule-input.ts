import type { RuleInput } from "./policy/types.js";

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
export function ruleInput({
  params,
  before,
  target,
  actor,
  mission,
  facts,
  tool,
  now,
}: RuleInput): RuleInput {
  const input = { __proto__: REFUSING_PARAMS, params, before, target, actor, mission, facts, tool, now };
  return Object.freeze(input);
}
