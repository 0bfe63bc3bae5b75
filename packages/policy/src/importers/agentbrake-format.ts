import { z } from "zod";

const amount = z.number().min(0);
const count = z.int().min(0);
const seconds = z.number().min(0.001);
const tools = z.array(z.string().min(1));
const condition = z.strictObject({ arguments: z.record(z.string(), z.string()).default({}) });

const granularRule = z.strictObject({
  tool: z.string().min(1),
  deny_if: condition.optional(),
  allow_if: condition.optional(),
  action: z.enum(["block", "kill", "request_approval", "warn", "sandbox"]).default("block"),
});

const limits = z.strictObject({
  max_tool_calls: count.optional(),
  max_runtime_seconds: amount.optional(),
  rate_limit: z.strictObject({ calls_per_window: count, window_seconds: seconds.default(60) }).optional(),
  circuit_breaker: z
    .strictObject({
      failure_threshold: z.int().min(1).default(5),
      reset_timeout_seconds: seconds.default(60),
    })
    .optional(),
  budget: z
    .strictObject({
      max_cost: amount,
      currency: z.string().default("USD"),
      warn_threshold: amount.optional(),
    })
    .optional(),
});

const security = z.strictObject({
  allowed_tools: tools.optional(),
  denied_tools: tools.optional(),
  require_approval: tools.optional(),
  granular_rules: z.array(granularRule).optional(),
});

const global = z.strictObject({ on_violation: z.string().optional(), max_retries: count.optional() });

/** AgentBrake drops a key that it does not know. Here one is refused: it may be a guard, misspelt. */
export const agentBrakeFile = z.strictObject({
  version: z.union([z.string(), z.number()]).optional(),
  agent: z.record(z.string(), z.unknown()).optional(),
  policies: z.strictObject({
    global: global.optional(),
    limits: limits.optional(),
    security: security.optional(),
  }),
});

export type AgentBrakePolicies = z.infer<typeof agentBrakeFile>["policies"];
export type GranularRule = z.infer<typeof granularRule>;
