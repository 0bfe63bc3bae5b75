import { resolve } from "node:path";
import { BUILT_IN } from "@sprag/builtins";
import { type JsonObject, type Reason, SpragError, unknownKey } from "@sprag/core";
import {
  type Amounts,
  blueprintOf,
  type EffectDefinition,
  type EffectFamily,
  Registry,
  readingsOf,
} from "@sprag/effects";
import type { Call, Context, FirewallOptions, ToolSpec } from "@sprag/firewall";
import { fullContext } from "@sprag/firewall";
import type { Policy } from "@sprag/kernel";
import {
  type CompiledPolicy,
  compilePolicy,
  decideWithoutLedger,
  refuseInvalid,
  ruleInput,
} from "@sprag/kernel";
import { readSources } from "./file/baseline.js";
import { layersOf, type PolicyFile } from "./file/compiled.js";
import type { CallTool } from "./file/effects.js";
import { compileFile, toolboxOf } from "./file/policy-file.js";
import { type Flaw, refusingMistakes } from "./file/source.js";
import { surveyTools, type ToolSurvey } from "./file/survey.js";
import { callFor, traitsOf } from "./toolbox/toolbox.js";

export interface LoadOptions {
  /** Effects defined in code, for the file to name. They are included in the result's `effects`. */
  readonly effects?: readonly EffectDefinition[];
  /** Calls the tool that an effect's `read` names, and gives its result. It must throw if the read fails. */
  readonly callTool?: CallTool;
  /** Files to add to the policy's `keepOut`, such as that of the signing key. */
  readonly keepOut?: readonly string[];
}

/** Spread it into `openFirewall`'s options. Only `effects`, `policy` and `owners` are enumerable. */
export interface LoadedPolicy {
  readonly effects: readonly (EffectDefinition | EffectFamily)[];
  readonly policy: Policy;
  /** Present where the file names its owners. */
  readonly owners?: FirewallOptions["owners"];
  /** The absolute paths of the file and of each baseline that it extends. No tool should be able to change them. */
  readonly files: readonly string[];
  /** The keys that the file lists as reads. Ask `isPassed` about a tool, since a key may be a glob or name a server. */
  readonly pass: readonly string[];
  /** Whether a tool only reads, so that a host may forward it with no attempt. */
  isPassed(tool: string, server?: string): boolean;
  /** Which of a server's tools have no mapping, and which are always denied. */
  survey(tools: readonly string[], server?: string): ToolSurvey;
  /**
   * Why a call of a tool in `pass` must not be forwarded: bad arguments or, outside observe mode, `deny` rules.
   * It is empty for a call that may be. It records nothing.
   */
  checkPass(call: Call): readonly Reason[];
  /** A result's real use by limit, as the tool's `cost` has it. `tool` and `callFor` apply it. It throws if an expression fails. */
  cost(tool: string, result: unknown, server?: string): Amounts;
  /**
   * The definition of one type: the file's, the host's, or a member of `mcp.*`.
   *
   * @throws SpragError `invalid_definition` for any other.
   */
  effect(type: string): EffectDefinition<JsonObject, JsonObject>;
  /** A tool's spec, as `governed` takes it. A tool with no mapping is the effect `mcp.<tool>`. */
  tool<Args = JsonObject>(name: string, server?: string): ToolSpec<Args>;
  /** The call that a tool's name and arguments make, as `evaluate` takes it. Bad arguments make one that is blocked. */
  callFor(tool: string, args: unknown, context?: Context, server?: string): Call;
}

/**
 * Reads a YAML or JSON policy file.
 *
 * @example
 * const loaded = await loadPolicy("sprag.yaml", { effects: [refund] });
 * const firewall = await openFirewall({ store: ".sprag/sprag.db", ...loaded });
 * const refundOrder = governed(firewall, loaded.tool("refund_order"), (args) => shop.refund(args));
 *
 * @throws SpragError `invalid_policy` for a file that is missing, empty or has a mistake, with the line and
 * column of each; or `invalid_argument`.
 */
export function loadPolicy(path: string, options: LoadOptions = {}): Promise<LoadedPolicy> {
  return loadFile(path, options);
}

/** A loaded policy with the file behind it, for the proxy and the runbook server. */
export interface LoadedFile extends LoadedPolicy {
  readonly file: PolicyFile;
}

export async function loadFile(path: string, options: LoadOptions = {}): Promise<LoadedFile> {
  const fromHost = hostEffects(path, options);
  const types = fromHost.map(({ type }) => type);
  const file = await refusingMistakes(async () => {
    const compiled = compileFile(await readSources(path), types, options?.callTool);
    for (const layer of layersOf(compiled)) {
      const flaws = hostFlaws(layer, types, options?.callTool !== undefined);
      if (flaws.length > 0) throw layer.source.mistakes(flaws);
    }
    return compiled;
  });

  const toolbox = toolboxOf(file, fromHost);
  let compiled: CompiledPolicy | undefined;
  const extras: Omit<LoadedFile, "effects" | "policy"> = {
    file,
    files: layersOf(file).map(({ source }) => resolve(source.file)),
    pass: file.pass,
    isPassed: (tool, server) => file.passed.has(tool, server),
    survey: (tools, server) => surveyTools(file, tools, server),
    checkPass(call) {
      compiled ??= compilePolicy(file.policy, [...toolbox.effects.map(({ type }) => type), ...BUILT_IN]);
      return refusalsOfRead(compiled, new Registry(toolbox.effects), call);
    },
    cost: (tool, result, server) => file.mappings.get(tool, server)?.cost?.(result) ?? {},
    effect: toolbox.effect,
    tool: (tool, server) => ({
      ...traitsOf(file.mappings.get(tool, server)),
      tool,
      ...(server !== undefined && { server }),
      effect: (args, context) => callFor(toolbox, tool, args, context, server).effect,
    }),
    callFor: (tool, args, context, server) => callFor(toolbox, tool, args, context, server),
  };
  // On the prototype they stay out of a spread, which openFirewall would refuse for its unknown keys.
  const { owners } = file;
  return Object.assign(
    Object.create(extras),
    {
      effects: toolbox.effects,
      policy: { ...file.policy, keepOut: [...(file.policy.keepOut ?? []), ...(options?.keepOut ?? [])] },
    },
    owners && { owners },
  );
}

/** Where one file and its host disagree on who defines an effect, or the host cannot make a read. */
function hostFlaws(
  { data, declared, baseline }: PolicyFile,
  types: readonly string[],
  canCall: boolean,
): Flaw[] {
  const flaw = (type: string, message: string): Flaw => ({ path: ["effects", type], message });
  const specs = Object.entries(data.effects ?? {});
  return [
    ...specs
      .filter(([type, spec]) => spec === "code" && !types.includes(type))
      .map(([type]) => flaw(type, "is marked `code`. Pass its definition: loadPolicy(path, { effects }).")),
    ...declared
      .filter((effect) => types.includes(effect.type) && !baseline?.declared.includes(effect))
      .map(({ type }) => flaw(type, "is defined in code too. Give it the value `code` here.")),
    ...specs
      .filter(([, spec]) => spec !== "code" && spec.read && !canCall)
      .map(([type]) => flaw(type, "reads through a tool. Pass the means: loadPolicy(path, { callTool }).")),
  ];
}

function refusalsOfRead(
  policy: CompiledPolicy,
  declared: Registry,
  { tool, server, effect, context }: Call,
): readonly Reason[] {
  if (effect.problems) return refuseInvalid(effect.problems).reasons;
  const { readings, problems } = readingsOf(effect, declared);
  if (problems) return refuseInvalid(problems).reasons;
  const { scope, mission, actor, facts = {} } = fullContext(context);
  const call = { scope, mission, actor, tool, server, args: null, effect };
  const input = ruleInput(call, { params: effect.params, before: null, facts, now: Date.now() });
  const verdict = decideWithoutLedger({
    policy,
    call,
    input,
    readings,
    outlook: {},
    onRepeat: "run",
    isRead: true,
  });
  if (!verdict)
    throw new SpragError("invalid_argument", 'This read needs the ledger. Use begin from "sprag/host".');
  return verdict.action === "block" ? verdict.reasons : [];
}

function hostEffects(path: unknown, options: LoadOptions): readonly EffectDefinition[] {
  const refuse = (problem: string) => new SpragError("invalid_argument", `loadPolicy ${problem}`);
  if (typeof path !== "string") throw refuse("needs the path of a file.");
  const unknown = unknownKey(Object(options), ["effects", "callTool", "keepOut"]);
  if (unknown) throw refuse(unknown.message);
  if (options?.callTool !== undefined && typeof options.callTool !== "function")
    throw refuse("needs callTool to be a function.");
  const effects = options?.effects ?? [];
  if (!Array.isArray(effects) || !effects.every(blueprintOf))
    throw refuse("needs effects to be a list of what defineEffect returned.");
  if (new Set(effects).size !== new Set(effects.map(({ type }) => type)).size)
    throw refuse("was given two effects of one type. Define it once, and share it.");
  return effects;
}
