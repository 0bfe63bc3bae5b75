export { ambiguitiesIn } from "./ambiguity.js";
export { type ArgumentTypes, canRevive, typesOf, withTypes } from "./argument-types.js";
export { canonicalJson } from "./canonical.js";
export { type Captured, capture, captureJson, withGapsGuarded } from "./capture.js";
export {
  type Constraint,
  type Constraints,
  checkConstraints,
  isPlainPath,
  meets,
  paramAt,
} from "./constraints.js";
export type { NamedEffect, OnRepeat } from "./definition.js";
export {
  type Effect,
  type Extent,
  effectsOf,
  fingerprintOf,
  heldBy,
  type InvalidEffect,
  matchesType,
  type Problem,
  type Reading,
  type WithParts,
} from "./effect.js";
export {
  ALIAS_MARK,
  ERASED,
  type ErasableEvent,
  erasedDenial,
  erasedEvent,
  erasedGrant,
  erasedRequest,
  isAlias,
} from "./erased.js";
export { clip, errorText, NotApplied, SpragError, type SpragErrorCode } from "./errors.js";
export type { EventBody, HistoryEvent, Reviewed } from "./events.js";
export { foldersAbove, isWithinPath, overlap, spanOf } from "./extent.js";
export { digestOf, nodeCrypto, portableSha256, sameJson, sha256Hex } from "./hash.js";
export {
  amountOf,
  bytesOf,
  FieldError,
  formatPath,
  freezeJson,
  isJsonArray,
  isJsonObject,
  isObject,
  type Json,
  type JsonObject,
  type JsonPath,
  listOf,
  MAX_JSON_BYTES,
  roundedUp,
  valueAt,
} from "./json.js";
export { Frontier, leafHash, nodeHash, type Subtree } from "./merkle.js";
export { decimalsOf, isMoney, majorUnits, minorUnits } from "./money.js";
export * from "./options.js";
export type {
  BlockedOutcome,
  Difference,
  InProgressOutcome,
  Next,
  Outcome,
  PendingOutcome,
  SettledOutcome,
  SettledStatus,
} from "./outcome.js";
export { copyParsed, effectOfParsed, jsonFormOf, mapDeep } from "./parsed-arguments.js";
export type { Decision, Reason, ReasonCode, ValueOrigin } from "./reason.js";
export type {
  Approval,
  ApprovalRequest,
  Approvers,
  AttemptRecord,
  Authority,
  Basis,
  CallRecord,
  Claim,
  Classification,
  Cover,
  DefinitionMark,
  Denial,
  DenialRemains,
  ErasedCounts,
  ErasureFilter,
  ErasureRecord,
  Establishing,
  Grant,
  Holdings,
  Keyed,
  Outlook,
  Settlement,
  StateOrigin,
} from "./records.js";
export { endOfRequest, escalationsOf, isOpenRequest, liveApprovals, requestAt } from "./request-time.js";
export { pacer, type Runtime, systemRuntime, type TimeLimit, withinTime } from "./runtime.js";
export { didYouMean, unknownKey } from "./suggest.js";
export { CLOCK_SLACK_MS, type Duration, durationMs, type Interval, instantMs, stillLasts } from "./time.js";
export { isErrorResult, isSuccess, type ToolResult, toToolResult, usableBlock } from "./tool-result.js";
