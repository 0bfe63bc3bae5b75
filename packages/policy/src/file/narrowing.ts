import { BUILT_IN } from "@sprag/builtins";
import { durationMs, type JsonPath, listOf, matchesType, sameJson } from "@sprag/core";
import { blueprintOf } from "@sprag/effects";
import { compilePolicy, type Policy } from "@sprag/kernel";
import type { Preset } from "../presets/preset.js";
import { looserAnswers, namesOwners } from "./approvers.js";
import { layersOf, type PolicyFile } from "./compiled.js";
import { STRENGTH } from "./remapping.js";
import { withSafety } from "./safety.js";
import type { FileData } from "./schema.js";
import type { Flaw } from "./source.js";

/** A file's policy on top of its baseline's. Its own entries come first, so that their indexes are those in the file. */
export function onTopOf(base: Policy, own: Policy, { safety }: FileData): Policy {
  // Where the baseline denies by default, a rule that asks must not turn that into a question. Nor may
  // a rule's approvers answer what the baseline leaves to its admins.
  const rules = (own.rules ?? []).map((rule) =>
    base.default === "deny" || (base.admins && namesOwners(rule)) ? { ...rule, onlyNarrows: true } : rule,
  );
  const states = { ...own.states, ...base.states };
  return {
    ...base,
    ...own,
    // Raising either version then stops the workers that have the older file.
    version: (base.version ?? 0) + (own.version ?? 0),
    ...(own.groups && { groups: { ...own.groups, ...base.groups } }),
    rules: [...rules, ...(base.rules ?? [])],
    origins: [...(own.origins ?? []), ...(base.origins ?? [])],
    limits: [...(own.limits ?? []), ...(base.limits ?? [])],
    breakers: [...(own.breakers ?? []), ...(base.breakers ?? [])],
    states,
    steps: withSafety({ steps: [...(own.steps ?? []), ...(base.steps ?? [])], safety, states }),
  };
}

/** A preset on top of a baseline maps its tools. It passes none, and takes no error to mean that nothing happened. */
export function narrowed(preset: Preset): Preset {
  const mappings = [...preset.mappings].map(
    ([key, one]) => [key, { ...one, notApplied: undefined }] as const,
  );
  return { ...preset, mappings: new Map(mappings), pass: [] };
}

/** What cannot loosen anything, or is checked below. Any other key, such as `retryWindow`, is the baseline's to set. */
const OPEN_KEYS = [
  ...["groups", "admins", "requestTtl"],
  ...["$schema", "extends", "tests", "version", "safety", "default", "mode", "approvalTtl", "retryLimit"],
  ...["pass", "rules", "limits", "breakers", "states", "steps", "effects", "tools", "presets"],
  ...["origins", "readOnly", "keepOut"],
];
/** The other keys of an effect or a mapping call a tool, say how a call ended, or let it run again after a doubt. */
const OPEN_IN_EFFECT = ["describe", "params", "target", "onRepeat", "opaque", "implies", "secret"];
const OPEN_IN_MAPPING = ["effect", "params", "argsFor", "cost"];

const loosens = (path: JsonPath, how: string): Flaw => ({
  path,
  message: `would loosen the baseline: ${how}`,
});

/** What in a file could let a call through that its baseline alone would stop. `fromHost` are the host's effects. */
export function looseningFlaws(data: FileData, baseline: PolicyFile, fromHost: readonly string[]): Flaw[] {
  return [
    ...settingFlaws(data, baseline),
    ...looserAnswers(data, baseline.policy).map(([path, how]) => loosens(path, how)),
    ...nameFlaws(data, baseline),
    ...declarationFlaws(data),
    ...stepFlaws(data, baseline, fromHost),
  ];
}

function settingFlaws(data: FileData, baseline: PolicyFile): Flaw[] {
  const { default: fallback, mode, approvalTtl, retryLimit } = baseline.policy;
  const base = compilePolicy({ default: fallback, mode, approvalTtl, retryLimit }, []);
  const flaws: Flaw[] = [];
  if (data.default && STRENGTH[data.default] < STRENGTH[base.default])
    flaws.push(loosens(["default"], `its default is ${base.default}.`));
  if (data.mode === "observe" && !base.observe) flaws.push(loosens(["mode"], "it is enforced."));
  if ((durationMs(data.approvalTtl) ?? 0) > base.approvalTtlMs)
    flaws.push(loosens(["approvalTtl"], `its approvals last ${approvalTtl ?? "1d"}.`));
  if ((data.retryLimit ?? 0) > base.retryLimit)
    flaws.push(loosens(["retryLimit"], `its limit is ${base.retryLimit}.`));
  for (const [index, key] of (data.pass ?? []).entries()) {
    if (!key.startsWith("!") && !baseline.pass.includes(key) && !baseline.passed.has(key))
      flaws.push(
        loosens(["pass", index], "a passed tool skips limits and denials. Pass it in the baseline."),
      );
    if (key.startsWith("!"))
      flaws.push({ path: ["pass", index], message: "cannot change the baseline's pass. Write a deny rule." });
  }
  for (const [index, { action }] of (data.rules ?? []).entries()) {
    if (action === "allow" && base.default !== "allow")
      flaws.push(
        loosens(["rules", index, "action"], `its default is ${base.default}. Allow this in the baseline.`),
      );
  }
  for (const [key, value] of Object.entries(data).filter(([name]) => !OPEN_KEYS.includes(name))) {
    const theirs = layersOf(baseline).find((layer) => key in layer.data)?.source.data[key];
    // Where the baseline names no owners, anybody may answer, so to name some narrows it.
    if (theirs === undefined ? key !== "owners" : !sameJson(theirs, value as typeof theirs))
      flaws.push({ path: [key], message: "is the baseline's to set. Remove it here." });
  }
  return flaws;
}

/** Counters and states are kept by name, so one of the same name would be the baseline's own. */
function nameFlaws(data: FileData, { policy }: PolicyFile): Flaw[] {
  const message = "is a name in the baseline, which cannot be replaced. Choose another.";
  return [
    ...(["rules", "origins", "limits", "breakers", "steps"] as const).flatMap((section) => {
      const taken = new Set((policy[section] ?? []).map(({ name }) => name));
      return (data[section] ?? []).flatMap(({ name }, index) =>
        name !== undefined && taken.has(name) ? { path: [section, index, "name"], message } : [],
      );
    }),
    ...Object.keys(data.states ?? {})
      .filter((name) => Object.hasOwn(policy.states ?? {}, name))
      .map((name) => ({ path: ["states", name], message })),
  ];
}

function declarationFlaws({ effects = {}, tools = {} }: FileData): Flaw[] {
  const closed = (
    section: string,
    specs: Readonly<Record<string, object | "code">>,
    open: readonly string[],
  ) =>
    Object.entries(specs).flatMap(([name, spec]) =>
      Object.entries(spec === "code" ? {} : spec)
        .filter(([key, value]) => !open.includes(key) && value !== false)
        .map(([key]) =>
          loosens([section, name, key], "only the baseline says how a call ended, or that it may run again."),
        ),
    );
  return [
    ...Object.keys(effects)
      .filter((type) => type.startsWith("mcp."))
      .map((type) => loosens(["effects", type], "its rules would see other params. Give it another type.")),
    ...closed("effects", effects, OPEN_IN_EFFECT),
    ...closed("tools", tools, OPEN_IN_MAPPING),
  ];
}

/** A step whose state is missing runs again where it would have replayed, so even a file's own state can loosen. */
function stepFlaws(
  { steps = [], effects = {} }: FileData,
  baseline: PolicyFile,
  fromHost: readonly string[],
): Flaw[] {
  const rerun = baseline.declared.filter(
    (effect) => (blueprintOf(effect)?.onRepeat ?? "replay") !== "replay",
  );
  const replaying = [
    ...baseline.declared.map(({ type }) => type),
    ...baseline.inCode,
    ...fromHost.filter((type) => !type.startsWith("mcp.") && !(type in effects) && !BUILT_IN.includes(type)),
    ...Object.keys(effects).filter((type) => effects[type] === "code"),
  ].filter((type) => !rerun.some((effect) => effect.type === type));
  return steps.flatMap((step, index) => {
    const flaws = (["establishes", "consumes"] as const).flatMap((key) =>
      (step[key] ?? [])
        .filter((state) => Object.hasOwn(baseline.policy.states ?? {}, state))
        .map((state) =>
          loosens(["steps", index, key], `the state "${state}" is its own. It can only be required.`),
        ),
    );
    const type = replaying.find((one) => listOf(step.effect).some((pattern) => matchesType(pattern, one)));
    if (type === undefined || !step.establishes?.length) return flaws;
    const how = `a repeat of ${type} would run again whenever this state is missing. Put the step in the baseline.`;
    return [...flaws, loosens(["steps", index, "establishes"], how)];
  });
}
