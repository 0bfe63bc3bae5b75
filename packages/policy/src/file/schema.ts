import { type Duration, durationMs, instantMs } from "@sprag/core";
import {
  EFFECT_PATTERN,
  type EffectSelector,
  EXACT_NAME,
  POLICY_KEYS,
  type Policy,
  type Shape,
  TOOL_KEY,
} from "@sprag/kernel";
import { z } from "zod";
import { presetsSchema } from "./presets.js";

const count = z.int().min(0);
const name = z.string().min(1);
const json = z.record(z.string(), z.unknown());
const cel = (gives: string) => z.string().min(1).describe(`CEL that gives ${gives}.`);

// A bare number would be milliseconds, which is never what `window: 60` means.
const duration = z
  .unknown()
  .refine(
    (value) => typeof value === "string" && durationMs(value) !== undefined,
    'must be a whole number with a unit, such as "500ms", "30s", "5m", "1h", "1d" or "2w".',
  )
  .meta({ type: "string", pattern: "^[0-9]+(ms|s|m|h|d|w)$" }) as z.ZodType<string>;

const pattern = z.string().regex(...EFFECT_PATTERN);
const exactName = z.string().regex(...EXACT_NAME);
const toolKey = z.string().regex(...TOOL_KEY);

const PLAIN = {
  name,
  tool: toolKey,
  text: z.string(),
  flag: z.boolean(),
  count,
  positive: z.int().min(1),
  duration,
  effect: z.union([pattern, z.array(pattern).min(1)]),
};

/** How a file writes a value of the kernel's shape. */
function schemaOf(shape: Shape): z.ZodType {
  switch (shape.kind) {
    case "object":
      return z.strictObject(schemasOf(shape.keys));
    case "record":
      return z.record(z.string(), schemaOf(shape.of));
    case "list":
      return z.array(schemaOf(shape.of));
    case "choice":
      return z.enum(shape.of);
    case "function": {
      if (shape.gives === "count") return z.union([count, cel("a whole number")]);
      if (shape.or?.kind === "list") return z.union([schemaOf(shape.or), cel("a name, or a list of names")]);
      const text = cel(shape.gives === "flag" ? "true or false" : "a key");
      if (shape.or?.kind !== "choice") return text;
      return text.meta({
        description: `${shape.or.of.join(", ")}, or ${text.description}`,
        examples: [...shape.or.of],
      });
    }
    default:
      return PLAIN[shape.kind];
  }
}

function schemasOf(keys: Readonly<Record<string, Shape>>): Record<string, z.ZodType> {
  const entries = Object.entries(keys).map(([key, shape]) => {
    const schema = shape.required ? schemaOf(shape) : schemaOf(shape).optional();
    return [key, shape.description ? schema.describe(shape.description) : schema];
  });
  return Object.fromEntries(entries);
}

/** The type of what `schemaOf` accepts, from the type that the value has in code. */
type InFile<T> = [EffectSelector] extends [T]
  ? string | string[]
  : [Duration] extends [T]
    ? string
    : [T] extends [readonly (infer Item)[]]
      ? InFile<Item>[]
      : PartInFile<T>;

type PartInFile<T> = T extends (input: never) => infer Result
  ? string | (Result & number)
  : T extends object
    ? { -readonly [Key in keyof T]: InFile<T[Key]> }
    : T;

const policySchemas = schemasOf(POLICY_KEYS) as {
  [Key in keyof Policy]-?: z.ZodOptional<z.ZodType<InFile<NonNullable<Policy[Key]>>>>;
};

// Loose, as a JWK is. The firewall's own check says what is wrong with one.
const publicKey = z.looseObject({ kty: z.string(), crv: z.string(), x: z.string() });

const PLAIN_TYPES = ["boolean", "instant", "interval", "email", "url", "json"] as const;
const SHORT_TYPES = ["string", "integer", "number", "money", ...PLAIN_TYPES] as const;

/** The type of one param: a name, or an object with `type` and its options. */
export type FieldSpec = (typeof SHORT_TYPES)[number] | (FieldOptions & { optional?: boolean });

type FieldOptions =
  | { type: (typeof PLAIN_TYPES)[number] }
  | { type: "string"; oneOf?: string[] }
  | { type: "integer" | "number"; min?: number; max?: number }
  | { type: "money"; currency?: string }
  | { type: "path"; base: string; entry?: boolean }
  | { type: "alias"; table: Record<string, string | string[]> }
  | { type: "list" | "set" | "multiset"; of: FieldSpec }
  | { type: "object"; fields: Record<string, FieldSpec> };

const typed = <const Type extends readonly [string, ...string[]], Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
) => z.strictObject({ type: z.enum(type), optional: z.boolean().optional(), ...shape });

const fieldSpec: z.ZodType<FieldSpec> = z
  .lazy(() =>
    z.union([
      z.enum(SHORT_TYPES),
      z.discriminatedUnion("type", [
        typed(PLAIN_TYPES, {}),
        typed(["string"], { oneOf: z.array(z.string()).min(1).optional() }),
        typed(["integer", "number"], { min: z.number().optional(), max: z.number().optional() }),
        typed(["money"], {
          currency: z
            .string()
            .regex(/^[A-Z]{3}$/, "must be a code such as USD.")
            .optional(),
        }),
        typed(["path"], {
          base: name.describe("The folder to stay in, relative to this file."),
          entry: z
            .boolean()
            .optional()
            .describe(
              "Whether the path is moved or deleted. It is true by default for a type such as file.move or file.delete.",
            ),
        }),
        typed(["alias"], { table: z.record(z.string(), z.union([z.string(), z.array(z.string())])) }),
        typed(["list", "set", "multiset"], { of: fieldSpec }),
        typed(["object"], { fields: z.record(z.string(), fieldSpec) }),
      ]),
    ]),
  )
  .meta({ id: "field" });

const effectSpec = z.strictObject({
  params: z
    .record(z.string(), fieldSpec)
    .optional()
    .describe("Without it, any params are taken as they are."),
  target: cel("a string or a list of strings, from params").optional(),
  read: z
    .strictObject({
      tool: name.describe("A tool that only reads. The host calls it."),
      args: z.record(z.string(), cel("this argument, from params and ref")).optional(),
      state: cel("the state, from args and result").optional(),
    })
    .optional(),
  describe: cel("the sentence that an owner reads first, from params and before").optional(),
  expect: cel("what the read after must match, from params and before").optional(),
  check: cel("true or false, from params, before and observed").optional(),
  actual: z.record(z.string(), cel("the real use of this limit, from params and observed")).optional(),
  settleMs: count.optional(),
  onRepeat: z.enum(["replay", "ask", "run"]).optional(),
  repeatable: z
    .boolean()
    .optional()
    .describe("Twice does no harm, so it may run again after an unknown attempt."),
  implies: z
    .record(exactName, cel("the params of this effect, or a list of those, from params"))
    .optional()
    .describe("By type: the other effects that a call amounts to."),
  opaque: z
    .union([z.boolean(), cel("true or false, from params")])
    .optional()
    .describe("A shell or code tool, whose real effect cannot be known."),
  secret: z.array(name).optional().describe("Params that are stored only as HMACs."),
  idempotent: z.strictObject({ forMs: count }).optional(),
});

const mapping = z.strictObject({
  effect: exactName,
  params: z
    .record(z.string(), cel("this param, from args"))
    .optional()
    .describe("Without it, the tool's arguments are the params."),
  argsFor: z
    .record(z.string(), cel("this argument, from params"))
    .optional()
    .describe("The reverse of params, for making a call that an owner has amended."),
  ref: cel("the id of what the tool made, from result").optional(),
  notApplied: z
    .union([z.boolean(), cel("true or false, from error")])
    .optional()
    .describe("Which of the tool's errors mean that nothing happened."),
  cost: z.record(z.string(), cel("the real use of this limit, from result")).optional(),
});

const testCall = z.strictObject({
  tool: name.optional(),
  server: name.optional().describe("The MCP server that the call is made to."),
  args: json.optional(),
  effect: exactName.optional(),
  params: json.optional(),
  target: z
    .union([name, z.array(name)])
    .optional()
    .describe("For an effect defined in code: its target."),
  before: z.unknown().optional().describe("What the effect's read gives."),
  mission: name.optional(),
  actor: name.optional(),
  facts: json.optional(),
  saw: json.optional().describe("What the mission is told before the call, by source: { user: Pay Ana }."),
  after: duration.optional().describe("How much time passes before the call."),
  times: z.int().min(1).max(10_000).optional().describe("Makes the call this many times."),
  expect: z.enum(["allow", "ask", "block", "replay"]),
  by: name.optional().describe("The rule, limit, breaker, state or reason code that must be behind it."),
  outcome: z.enum(["ok", "failed", "mismatch", "unknown"]).optional().describe("How an allowed call ends."),
  result: z.unknown().optional().describe("What an allowed call's tool returns: a source, and its cost."),
  answer: z
    .union([z.enum(["approve", "deny", "decline", "withdraw"]), z.strictObject({ amend: json })])
    .optional()
    .describe("What an owner says to a call that asks. The host is the one to withdraw."),
  as: name.optional().describe("The owner who answers. Unless set, it is one more of those who may approve."),
  answerAfter: duration.optional().describe("How much time passes before the answer."),
  refused: z
    .enum(["not_an_approver", "request_closed", "invalid_argument"])
    .optional()
    .describe("The error with which the answer must be refused."),
  attention: z
    .array(z.enum(["unknown", "mismatch", "lapsed", "expired", "unconsumed", "breaker"]))
    .optional()
    .describe("The kind of each entry that must need attention afterwards."),
});

const test = z.strictObject({
  name,
  now: z
    .string()
    .refine((text) => instantMs(text) !== undefined, "must be a time with a zone, like 2027-01-04T09:00:00Z.")
    .optional(),
  calls: z.array(testCall).min(1),
});

export const fileSchema = z
  .strictObject({
    $schema: z.string().optional(),
    extends: name.optional().describe("A baseline that this file cannot loosen, relative to this file."),
    ...policySchemas,
    owners: z
      .record(name, z.union([publicKey, z.array(publicKey).min(1)]))
      .optional()
      .describe("By name: each owner's public JWK. An answer then counts only with its signature."),
    presets: presetsSchema.optional(),
    effects: z
      .record(exactName, z.union([z.enum(["code"]), effectSpec]))
      .optional()
      .describe("By type: a declaration, or `code` for an effect that the host defines."),
    tools: z
      .record(toolKey, mapping)
      .optional()
      .describe("By tool, server/tool or a glob. A tool with no mapping is mcp.<tool>."),
    safety: z
      .array(z.strictObject({ name, forbidden: name, requires: name }))
      .optional()
      .describe("A step that establishes `forbidden` also needs `requires`."),
    tests: z.array(test).optional().describe("Run by `sprag test`."),
  })
  .meta({ title: "Sprag policy" });

export type FileData = z.infer<typeof fileSchema>;
export type EffectSpec = z.infer<typeof effectSpec>;
export type MappingSpec = z.infer<typeof mapping>;
export type TestCall = z.infer<typeof testCall>;

/** What `policy.schema.json` holds. */
export function jsonSchema(): object {
  return z.toJSONSchema(fileSchema, { target: "draft-7", io: "input" });
}
