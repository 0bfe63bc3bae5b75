import type { CallRecord } from "@sprag/core";
import type { MissionPast, RuleInput } from "./types.js";

/** A rule that takes its input for the params would compare `undefined`, and a `deny` would never match. */
const REFUSING_PARAMS = new Proxy(
  {},
  {
    get(base, name, input: RuleInput) {
      if (typeof name === "string" && Object.hasOwn(input.params, name))
        throw new TypeError(`${name} is a param. Write ({ params }) => params.${name}.`);
      if (name === "seen" || name === "blocked")
        throw new TypeError(`${name} is kept only for a function that names it. Write ({ ${name} }) => ….`);
      return Reflect.get(base, name, input);
    },
  },
);

/** What a policy's functions are given. Its own keys cost nothing more to read. */
export function ruleInput(
  call: CallRecord,
  given: Pick<RuleInput, "params" | "before" | "facts" | "now">,
  past?: Partial<MissionPast>,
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
    ...past,
  }) as RuleInput;
}

/** What an input has of its mission's past. */
export function pastIn(input: RuleInput): Partial<MissionPast> {
  return {
    ...(Object.hasOwn(input, "seen") && { seen: input.seen }),
    ...(Object.hasOwn(input, "blocked") && { blocked: input.blocked }),
  };
}
