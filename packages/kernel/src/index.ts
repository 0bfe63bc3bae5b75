export * from "./admit/index.js";
export { asksAbout, grantCovers, liveApprovals, requestDigest } from "./approval.js";
export { healthShown, isOpen } from "./breakers.js";
export { decide, type Verdict } from "./decide.js";
export { covers, keyOfUntargeted, keysToFile, keysToLookUp } from "./denials.js";
export type { Earlier, Facts, Inquiry } from "./facts.js";
export { didEstablish } from "./identity.js";
export type { Usage } from "./limits.js";
export { type Needs, needsOf } from "./needs.js";
export { type PolicyProblem, policyProblems } from "./policy/check.js";
export { type CompiledPolicy, compilePolicy } from "./policy/compile.js";
export { canMatch, patternsOf } from "./policy/selector.js";
export { EFFECT_PATTERN, EXACT_NAME, type FunctionShape, POLICY_KEYS, type Shape } from "./policy/shape.js";
export {
  type Action,
  type Breaker,
  definePolicy,
  type EffectSelector,
  type InputFor,
  type Limit,
  type Per,
  type Policy,
  type Rule,
  type RuleInput,
  type StateSpec,
  type Step,
} from "./policy/types.js";
export { nextAfter, type Refusal } from "./refusal.js";
export { ruleInput } from "./rule-input.js";
export { applyRules } from "./rules.js";
export { currentStates, type HeldState, missingStates } from "./runbook.js";
