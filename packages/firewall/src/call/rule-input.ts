import type { Json } from "@sprag/core";
import type { RuleInput } from "@sprag/kernel";
import type { ValidCall } from "./prepare.js";

const NO_FACTS = Object.freeze({});

/** A `when` that took its input for the params would compare `undefined`, and a `deny` rule would never match. */
const NOT_THE_PARAMS = new Proxy(
  {},
  {
    get(base, name, input: RuleInput) {
      if (typeof name === "string" && Object.hasOwn(Object(input.params), name))
        throw new TypeError(`${name} is a param. Write ({ params }) => params.${name}`);
      return Reflect.get(base, name, input);
    },
  },
);

/** What a policy's functions are given. */
export function ruleInput({ params, record, context }: ValidCall, before: Json, now: number): RuleInput {
  const { effect, actor, mission, tool } = record;
  const facts = context.facts ?? NO_FACTS;
  return Object.freeze({
    __proto__: NOT_THE_PARAMS,
    params,
    before,
    target: effect.targets,
    actor,
    mission,
    facts,
    tool,
    now,
  });
}
