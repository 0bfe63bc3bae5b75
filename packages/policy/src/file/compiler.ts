import { errorText, FieldError, formatPath, type JsonPath } from "@sprag/core";
import type { Vocabulary } from "../cel/environment.js";
import { compileExpression, type Expression, ExpressionError } from "../cel/expression.js";
import type { Flaw } from "./source.js";

/** The result that a place needs of its expression. */
export interface Wanted {
  readonly describes: string;
  readonly types: readonly string[];
}

export const A_FLAG: Wanted = { describes: "true or false", types: ["bool"] };
export const AN_AMOUNT: Wanted = { describes: "a number", types: ["int", "double"] };
export const NAMES: Wanted = { describes: "a name, or a list of names", types: ["string", "list"] };
export const A_KEY: Wanted = { describes: "a string or a number", types: ["string", "int", "double"] };

/** Compiles a file's CEL, and collects what is wrong with the file so that one mistake hides no other. */
export class Compiler {
  readonly flaws: Flaw[] = [];
  readonly #expressions = new Map<string, Expression>();

  /** The text as a function of its variables. Where it has added a flaw, the function only throws. */
  reader<Result>(
    path: JsonPath,
    text: string,
    vocabulary: Vocabulary,
    wanted?: Wanted,
  ): (variables: object) => Result {
    try {
      const expression = compileExpression(text, vocabulary);
      if (wanted) checkResult(expression, wanted);
      this.#expressions.set(formatPath(path), expression);
      return expression.evaluate as (variables: object) => Result;
    } catch (error) {
      if (!(error instanceof ExpressionError)) throw error;
      this.flaws.push({ path, at: error.offset, message: error.message });
      return () => {
        throw error;
      };
    }
  }

  /** Texts by name, as one function that gives their results by name. It throws a FieldError. */
  readers<Result>(
    path: JsonPath,
    texts: Readonly<Record<string, string>>,
    vocabulary: Vocabulary,
    wanted?: Wanted,
  ): (variables: object) => Result {
    const readers = Object.entries(texts).map(
      ([name, text]) => [name, this.reader([...path, name], text, vocabulary, wanted)] as const,
    );
    return (variables) => {
      const entries = readers.map(([name, read]) => {
        try {
          return [name, read(variables)] as const;
        } catch (error) {
          throw new FieldError([name], `cannot be worked out: ${errorText(error)}`);
        }
      });
      return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as Result;
    };
  }

  expressionAt(path: JsonPath): Expression | undefined {
    return this.#expressions.get(formatPath(path));
  }
}

function checkResult({ type, reads }: Expression, { describes, types }: Wanted): void {
  // A constant with a fraction, such as "1.000", is more likely a grouped number than a whole one.
  const fits = types.includes(type.replace(/<.*/, "")) && (type !== "double" || reads.size > 0);
  if (!fits && type !== "dyn") throw new ExpressionError(`must give ${describes}, and gives CEL's ${type}.`);
}
