import { errorText } from "@sprag/core";
import { RE2JS } from "re2js";
import { linearPattern } from "../cel/patterns.js";
import type { FileData } from "../file/schema.js";
import { parseShape } from "../file/shape.js";
import { readSource, refusingMistakes } from "../file/source.js";
import { type AgentBrakePolicies, agentBrakeFile, type GranularRule } from "./agentbrake-format.js";
import { celText, type Imported, imported } from "./imported.js";

type Rule = NonNullable<FileData["rules"]>[number];

const EVERY_TOOL = "mcp.*";
const COST_OF_A_CALL = 0.01;
const ACTIONS = {
  block: "deny",
  kill: "deny",
  request_approval: "ask",
  sandbox: "ask",
  warn: undefined,
} as const;
const STRENGTH = { warn: 0, sandbox: 1, request_approval: 1, block: 2, kill: 2 };
const ACTION_NOTES: Readonly<Partial<Record<GranularRule["action"], string>>> = {
  kill: "blocks the call, and ends no process.",
  sandbox: "asks an owner, because Sprag has no sandbox.",
  warn: "is not carried over: it only warned, and Sprag records every call.",
};

/**
 * An AgentBrake policy as a Sprag policy over `mcp.<tool>`. It follows what each key is meant to do.
 *
 * @throws SpragError `invalid_policy`, with the line and column of each mistake.
 */
export function importAgentBrake(path: string): Promise<Imported> {
  return refusingMistakes(async () => {
    const source = await readSource(path);
    const { value, flaws } = parseShape(agentBrakeFile, source.data);
    if (!value) throw source.mistakes(flaws);
    const { policies } = value;
    const notes: string[] = [];
    const granular = policies.security?.granular_rules ?? [];
    const sections = Object.entries({
      rules: [...listRules(policies), ...granularRules(granular, notes)],
      limits: limitsOf(policies, notes),
      breakers: breakersOf(policies),
    }).filter(([, entries]) => entries.length > 0);
    if (sections.length === 0) {
      const message = "has no rule or limit that can be carried over, so the result would allow everything.";
      throw source.mistakes([{ path: ["policies"], message }]);
    }
    notes.push(...leftBehind(policies));
    return imported(source, "AgentBrake", { default: "allow", ...Object.fromEntries(sections) }, notes);
  });
}

/** AgentBrake's names are exact, so one that would read as a glob is compared as text. */
function selecting(tools: readonly string[], condition?: string): Pick<Rule, "effect" | "when"> {
  if (tools.every((tool) => /^[\w./-]+$/.test(tool))) {
    const types = tools.map((tool) => `mcp.${tool}`);
    return { effect: types.length === 1 ? String(types[0]) : types, when: condition };
  }
  return { effect: EVERY_TOOL, when: `${among(tools)}${condition ? ` && (${condition})` : ""}` };
}

function among(tools: readonly string[]): string {
  return `tool in [${tools.map(celText).join(", ")}]`;
}

function listRules({ security = {} }: AgentBrakePolicies): Rule[] {
  const { allowed_tools: allowed, denied_tools: denied = [], require_approval: asking = [] } = security;
  const rules: Rule[] = [];
  // A default of deny would not do: a rule that asks would then let an owner approve a tool outside the list.
  if (allowed) {
    const when = allowed.length > 0 ? `!(${among(allowed)})` : undefined;
    rules.push({ name: "allowed_tools", effect: EVERY_TOOL, when, action: "deny" });
  }
  if (denied.length > 0) rules.push({ name: "denied_tools", ...selecting(denied), action: "deny" });
  if (asking.length > 0) rules.push({ name: "require_approval", ...selecting(asking), action: "ask" });
  return rules;
}

function granularRules(granular: readonly GranularRule[], notes: string[]): Rule[] {
  const earlier: { rule: GranularRule; fires: string }[] = [];
  return granular.flatMap((rule, index): Rule[] => {
    const name = `granular_rules[${index}]`;
    const note = (text: string) => notes.push(`${name} (${rule.tool}) ${text}`);
    const action = ACTIONS[rule.action];
    if (!rule.deny_if && !rule.allow_if) {
      note("is not carried over: it has no condition, and never fired.");
      return [];
    }
    const actionNote = ACTION_NOTES[rule.action];
    if (actionNote) note(actionNote);
    const patterns = [rule.deny_if, rule.allow_if].flatMap((given) => Object.values(given?.arguments ?? {}));
    if (patterns.some((pattern) => /\\s/i.test(pattern)))
      note("has \\s, which now covers only ASCII spaces.");
    const unusable = patterns.map(problemWith).find((problem) => problem !== undefined);
    if (unusable !== undefined) {
      if (!action) return [];
      note(`now applies to every call of the tool, because a pattern cannot be carried over: ${unusable}`);
      return [{ name, ...selecting([rule.tool]), action }];
    }

    const fires = [
      ...(rule.deny_if ? [conditionOf(rule.deny_if.arguments)] : []),
      ...(rule.allow_if ? [`!(${conditionOf(rule.allow_if.arguments)})`] : []),
    ].join(" || ");
    // Only the first rule to fire counts, while here the strongest does.
    const milder = earlier.filter(
      (other) => other.rule.tool === rule.tool && STRENGTH[other.rule.action] < STRENGTH[rule.action],
    );
    earlier.push({ rule, fires });
    const when =
      milder.length > 0 ? [`(${fires})`, ...milder.map((other) => `!(${other.fires})`)].join(" && ") : fires;
    return action ? [{ name, ...selecting([rule.tool], when), action }] : [];
  });
}

function problemWith(pattern: string): string | undefined {
  try {
    // Only parsed, to refuse what is no JavaScript pattern and would mean something else to RE2.
    new RegExp(pattern);
    linearPattern(RE2JS.translateRegExp(pattern));
    return undefined;
  } catch (error) {
    return errorText(error);
  }
}

function conditionOf(patterns: Readonly<Record<string, string>>): string {
  const terms = Object.entries(patterns).map(([argument, pattern]) => {
    const key = celText(argument);
    return `${key} in params && text(params[${key}]).matches(${celText(RE2JS.translateRegExp(pattern))})`;
  });
  return terms.join(" && ") || "true";
}

function durationOf(seconds: number): string {
  return Number.isInteger(seconds) ? `${seconds}s` : `${Math.round(seconds * 1000)}ms`;
}

function limitsOf({ limits = {} }: AgentBrakePolicies, notes: string[]): NonNullable<FileData["limits"]> {
  const { max_tool_calls: calls, rate_limit: rate, budget } = limits;
  const carried: NonNullable<FileData["limits"]> = [];
  if (calls) {
    carried.push({ name: "max_tool_calls", effect: EVERY_TOOL, max: calls, per: "mission" });
    notes.push(`max_tool_calls lets ${calls} calls run in each mission. Blocked calls do not count.`);
  }
  if (rate) {
    const window = durationOf(rate.window_seconds);
    carried.push({ name: "rate_limit", effect: EVERY_TOOL, max: rate.calls_per_window, window });
  }
  if (budget) {
    // Rounded first, since 0.29 / 0.01 is a little under 29 in floating point.
    const max = Math.floor(Number((budget.max_cost / COST_OF_A_CALL).toFixed(6)));
    carried.push({ name: "budget", effect: EVERY_TOOL, max, per: "mission" });
    notes.push(
      `budget is ${max} calls in each mission, at AgentBrake's flat ${COST_OF_A_CALL} ${budget.currency} a call. A restart does not reset it.`,
    );
  }
  return carried;
}

function breakersOf({ limits }: AgentBrakePolicies): NonNullable<FileData["breakers"]> {
  if (!limits?.circuit_breaker) return [];
  const { failure_threshold: failures, reset_timeout_seconds: seconds } = limits.circuit_breaker;
  const coolDown = durationOf(seconds);
  return [{ name: "circuit_breaker", effect: EVERY_TOOL, failures, coolDown, per: "tool", refusals: true }];
}

function leftBehind({ limits = {}, global = {} }: AgentBrakePolicies): string[] {
  const keys: [isSet: boolean, key: string, why: string][] = [
    [Boolean(limits.max_runtime_seconds), "max_runtime_seconds", "Sprag ends no process"],
    [
      limits.budget?.warn_threshold !== undefined,
      "budget.warn_threshold",
      "a limit blocks, and does not warn",
    ],
    [(global.on_violation ?? "block") !== "block", "global.on_violation", "each rule has its own action"],
    [global.max_retries !== undefined, "global.max_retries", "Sprag retries nothing by itself"],
  ];
  return keys.filter(([isSet]) => isSet).map(([, key, why]) => `${key} is not carried over: ${why}.`);
}
