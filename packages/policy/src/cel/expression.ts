import {
  type ASTNode,
  TypeError as CelTypeError,
  EvaluationError,
  Optional,
  ParseError,
} from "@marcbachmann/cel-js";
import { didYouMean, errorText, isObject } from "@sprag/core";
import { LINEAR_MATCHES, linearPattern, type Vocabulary } from "./environment.js";

/** CEL text that cannot be compiled. `message` continues a sentence that starts with the text's place. */
export class ExpressionError extends Error {
  constructor(
    message: string,
    /** Where in the text the mistake is. */
    readonly offset = 0,
  ) {
    super(message);
  }
}

/** Compiled CEL text. */
export interface Expression {
  readonly ast: ASTNode;
  /** The CEL type of its result, or `dyn` where that depends on the input. */
  readonly type: string;
  /** The variables that it reads. */
  readonly reads: ReadonlySet<string>;
  /** Gives JSON, or `undefined` for an optional with no value. */
  evaluate(variables: object): unknown;
}

/** A node and all beneath it. */
export function nodesOf(value: unknown): ASTNode[] {
  if (Array.isArray(value)) return value.flatMap(nodesOf);
  return isObject(value) && "op" in value ? [value as unknown as ASTNode, ...nodesOf(value.args)] : [];
}

/** @throws ExpressionError */
export function compileExpression(text: string, { environment, names }: Vocabulary): Expression {
  try {
    const program = environment.parse(text);
    const nodes = nodesOf(program.ast);
    for (const node of nodes) useLinearMatching(node);
    const { valid, type = "dyn", error } = program.check();
    if (!valid) throw error;
    return {
      ast: program.ast,
      type,
      reads: new Set(
        nodes.flatMap((node) => (node.op === "id" && names.includes(node.args) ? node.args : [])),
      ),
      evaluate(variables) {
        try {
          return asJson(program(variables));
        } catch (cause) {
          throw cause instanceof EvaluationError ? new Error(summaryOf(cause), { cause }) : cause;
        }
      },
    };
  } catch (error) {
    if (!(error instanceof ParseError || error instanceof CelTypeError)) throw error;
    const unknown = /^Unknown variable: (.+)/.exec(error.summary)?.[1];
    const advice = unknown && (didYouMean(unknown, names) || ` It can read: ${names.join(", ")}.`);
    throw new ExpressionError(`is not valid CEL: ${summaryOf(error)}.${advice ?? ""}`, error.range?.start);
  }
}

/** A message without the lines that quote the source. */
function summaryOf({ summary }: { summary: string }): string {
  return summary.replaceAll(LINEAR_MATCHES, "matches");
}

function useLinearMatching(node: ASTNode): void {
  if ((node.op !== "rcall" && node.op !== "call") || node.args[0] !== "matches") return;
  node.args[0] = LINEAR_MATCHES;
  const pattern = node.op === "rcall" ? node.args[2][0] : node.args[1][1];
  if (pattern?.op !== "value" || typeof pattern.args !== "string") return;
  try {
    linearPattern(pattern.args);
  } catch (error) {
    throw new ExpressionError(
      `has a pattern that RE2 cannot run (${errorText(error)}). RE2 has no lookaround and no backreferences.`,
      pattern.start,
    );
  }
}

function asJson(value: unknown): unknown {
  if (typeof value === "bigint") {
    if (Number.isSafeInteger(Number(value))) return Number(value);
    throw new RangeError(`${value} is too large for an exact number`);
  }
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Optional) return value.hasValue() ? asJson(value.value()) : undefined;
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value)) return value.map(asJson);
  if (Object.getPrototypeOf(value) !== Object.prototype) throw new TypeError("its result is not JSON");
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asJson(item)]));
}
