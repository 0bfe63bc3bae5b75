import {
  type ASTNode,
  TypeError as CelTypeError,
  EvaluationError,
  evaluate,
  Optional,
  ParseError,
} from "@marcbachmann/cel-js";
import { didYouMean, errorText, isObject } from "@sprag/core";
import { OWN_FUNCTIONS, OWN_SUFFIX, type Vocabulary } from "./environment.js";
import { correctOperator } from "./operators.js";
import { keepingPatternEscapes, linearPattern } from "./patterns.js";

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
    preparePatterns(nodes, text);
    for (const node of nodes) {
      if (node.op === "value" && node.args instanceof Uint8Array) encodeAsUtf8(node, text);
      if (node.op === "map") refuseLostKeys(node.args);
      if ((node.op === "call" || node.op === "rcall") && isOwn(node)) node.args[0] += OWN_SUFFIX;
    }
    const { valid, type = "dyn", error } = program.check();
    if (!valid) throw error;
    for (const node of nodes) correctOperator(node);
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
  return summary.replaceAll(OWN_SUFFIX, "");
}

/** `bytes.string()` is the library's own method, and no conversion. */
function isOwn({ op, args: [name] }: Extract<ASTNode, { op: "call" | "rcall" }>): boolean {
  return OWN_FUNCTIONS.has(name) && !(op === "rcall" && name === "string");
}

/** The library leaves these out of a map without a word, so that `in` would never find them. */
function refuseLostKeys(entries: readonly (readonly [ASTNode, ASTNode])[]): void {
  for (const [key] of entries) {
    if (isText(key) && ["__proto__", "constructor", "prototype"].includes(key.args))
      throw new ExpressionError(`has the key "${key.args}", which a map cannot hold. Use a list.`, key.start);
  }
}

/** The library keeps only the low byte of each character of `b"…"`. */
function encodeAsUtf8(literal: ASTNode, text: string): void {
  const escaped = text
    .slice(literal.start, literal.end)
    .replace(/\P{ASCII}+/gu, (run) => encodeURIComponent(run.toWellFormed()).replaceAll("%", "\\x"));
  Object.assign(literal, { args: evaluate(escaped) });
}

type Text = ASTNode & { args: string };
const isText = (node: ASTNode): node is Text => node.op === "value" && typeof node.args === "string";

/** Gives the text in each pattern the meaning that it has in RE2, and refuses a pattern that cannot work. */
function preparePatterns(nodes: readonly ASTNode[], text: string): void {
  const patterns = nodes.flatMap((node) => {
    if (node.op === "rcall" && node.args[0] === "matches") return node.args[2][0] ?? [];
    return node.op === "call" && node.args[0] === "matches" ? (node.args[1][1] ?? []) : [];
  });
  const inPatterns = new Set(nodesOf(patterns));
  const readsVariable = [...inPatterns].some(({ op }) => op === "id");
  for (const literal of nodes.filter(isText)) {
    const written = text.slice(literal.start, literal.end);
    const meant = keepingPatternEscapes(written);
    if (meant === written) continue;
    if (inPatterns.has(literal)) Object.assign(literal, { args: evaluate(meant) });
    else if (readsVariable) {
      throw new ExpressionError(
        'has \\b or \\? in text that may become a pattern, and CEL would take that escape for its own. Write r"…".',
        literal.start,
      );
    }
  }
  for (const pattern of patterns.filter(isText)) {
    try {
      linearPattern(pattern.args);
    } catch (error) {
      throw new ExpressionError(
        `has a pattern that RE2 cannot run (${errorText(error)}). RE2 has no lookaround and no backreferences.`,
        pattern.start,
      );
    }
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
