export * from "./admit/index.js";
export type { AcceptedObligation, Portfolio, ResourceUse } from "./admit/view.js";
export {
  asksAbout,
  callToGrant,
  grantCovers,
  isWantedGrant,
  requestDigest,
  type WantedGrant,
} from "./authority.js";
export { sharedName } from "./checks/allowance.js";
export {
  type Admins,
  approversOf,
  approversOfDenial,
  mayApprove,
  missingApprovals,
  namesAnybody,
} from "./checks/approvers.js";
export { healthShown, isOpen } from "./checks/breakers.js";
export { labelOf, sourceTest, USER } from "./checks/origins.js";
export { decide, decideWithoutLedger, needsOf, type Verdict } from "./decide.js";
export { ANY_TERM, placeOf, type Shelf, searchOf } from "./facts/constraint-index.js";
export {
  type DenialKeys,
  keyOfCall,
  keyOfCoveredTarget,
  keyOfType,
  keyOfUntargeted,
  keyOfWords,
  keysOfCover,
  keysOfCovered,
  keysToFile,
  keysToLookUp,
} from "./facts/denial-index.js";
export { covers } from "./facts/denial-reach.js";
export { remainsOf } from "./facts/erased-denials.js";
export type {
  Facts,
  Kind,
  Loaded,
  Needs,
  PriorAttempts,
  RecordedState,
  Sightings,
  SoughtValue,
  SourceName,
} from "./facts/facts.js";
export { basisOf, type Inquiry, type LocalFindings } from "./facts/inquiry.js";
export { namesOf } from "./facts/names.js";
export { eachDenied, naming, partsNamed } from "./facts/parts.js";
export { nextAfter, type Refusal, refuseInvalid, reject } from "./facts/refusal.js";
export {
  keyOfApprover,
  keyOfTypeStart,
  keyOfWord,
  keysOfFilters,
  wordsIn,
  wordsOf,
} from "./facts/request-index.js";
export {
  indexSource,
  MAX_SOURCE_BYTES,
  type Phrase,
  phrasesOf,
  type SourceIndex,
} from "./facts/source-index.js";
export { didEstablish } from "./facts/states.js";
export { isSameCall, wordingOf } from "./facts/wording.js";
export { hasIdRecurred } from "./identity.js";
export { type PolicyProblem, policyProblems } from "./policy/check.js";
export { ownerListsIn, unsignedApprovers } from "./policy/check-approvers.js";
export { type CompiledPolicy, compilePolicy, refuseProblems } from "./policy/compile.js";
export { DEFAULT_REQUEST_TTL_MS, ownersNamed } from "./policy/groups.js";
export { ruleInput } from "./policy/rule-input.js";
export { canMatch, patternsOf } from "./policy/selector.js";
export {
  EFFECT_PATTERN,
  EXACT_NAME,
  type FunctionShape,
  POLICY_KEYS,
  type Shape,
  TOOL_KEY,
} from "./policy/shape.js";
export { PassList, ToolTable, toolPatternsOf } from "./policy/tool-keys.js";
export {
  type Action,
  type Breaker,
  definePolicy,
  type EffectSelector,
  type InputFor,
  type Limit,
  type MissionPast,
  type Origin,
  type Per,
  type Policy,
  type Rule,
  type RuleInput,
  type StateSpec,
  type Step,
} from "./policy/types.js";
