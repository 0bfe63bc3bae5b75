import { SpragError } from "@sprag/core";
import type { RuleInput } from "@sprag/kernel";
import { OF_POLICY } from "./environment.js";
import { compileExpression, type Expression, ExpressionError } from "./expression.js";

type Input = RuleInput<unknown>;

/** An expression as a function of what a policy's functions are given. */
export function policyFunction({ reads, evaluate }: Expression, folders?: object): (input: Input) => unknown {
  const isPlain = !["actor", "server", "time", "folders"].some((name) => reads.has(name));
  const withAll = (input: Input) =>
    evaluate({
      folders,
      ...input,
      actor: input.actor ?? null,
      server: input.server ?? null,
      time: new Date(input.now),
    });
  // By `reads`, a firewall knows whether to keep `seen` and `blocked`.
  return Object.assign(isPlain ? (input: Input) => evaluate(input) : withAll, { reads });
}

/**
 * Makes a policy's function from CEL text: a `when`, an `amount`, a `max` or a `per`. The firewall checks each
 * result, and blocks the call if it is of the wrong kind or the expression fails.
 *
 * @example
 * const rule = { name: "large", effect: refund, action: "ask", when: cel("params.cents > 5000") };
 *
 * @throws SpragError `invalid_policy` for text that is not valid CEL.
 */
export function cel<Result extends boolean | number | string = never>(
  text: string,
): (input: Input) => Result {
  if (typeof text !== "string")
    throw new SpragError("invalid_policy", "cel needs the text of an expression.");
  try {
    return policyFunction(compileExpression(text, OF_POLICY)) as (input: Input) => Result;
  } catch (error) {
    if (!(error instanceof ExpressionError)) throw error;
    throw new SpragError(
      "invalid_policy",
      `${JSON.stringify(text)}, at ${error.offset + 1}, ${error.message}`,
    );
  }
}
