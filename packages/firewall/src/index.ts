export type { AmendOptions } from "./actions/amend.js";
export { type DenyOptions, notFound } from "./actions/answers.js";
export { type AttentionEntry, attentionIn } from "./actions/attention.js";
export type { GrantOptions } from "./actions/grants.js";
export { grantIdOf } from "./actions/grants.js";
export type { PendingFilter } from "./actions/pending.js";
export type { RunApprovedOptions } from "./actions/run-approved.js";
export type { OwnersVote } from "./actions/succession.js";
export type { UnresolvedAttempt } from "./actions/unresolved.js";
export type { Attempt, Call, Reply, ToolSpec, ToolTraits } from "./call/call.js";
export { type Context, DEFAULT_NAME, type FullContext, fullContext } from "./call/context.js";
export type { CallRef, ClaimNames, FinishOptions, Handoff } from "./call/handoff.js";
export type { CallOptions } from "./call/prepare.js";
export type { Reconciled } from "./call/recover.js";
export { RESUMABLE, type Resumable, type ResumeOptions } from "./call/stored-call.js";
export type { RecordedSource } from "./call/told.js";
export type {
  Acting,
  Copies,
  Copy,
  Extensions,
  Fits,
  LedgerAccess,
  LocalCheck,
  LocalEffect,
} from "./engine/extensions.js";
export type { FirewallOptions } from "./engine/options.js";
export { filesOfLedger } from "./engine/own-files.js";
export type { StepResult, WatchedStep } from "./engine/watch.js";
export type { ErasureProgress, ErasureResult } from "./erasure/erase.js";
export type { LeftRecord } from "./erasure/select.js";
export {
  adminsOf,
  borrowSources,
  inspectCall,
  ledgerOf,
  partsOf,
  type ToolParts,
  watchCalls,
} from "./extension.js";
export {
  type Firewall,
  type MissionFilter,
  onlyScopeOf,
  openFirewallWith,
  type ScopeFilter,
  type ScopesFilter,
} from "./firewall.js";
export { type GovernedDecorator, type GovernedTool, governed, type MethodSpec } from "./governed.js";
export { charged } from "./holds/amounts.js";
export type { Hold } from "./holds/hold.js";
export {
  abandon,
  type Begun,
  begin,
  buildCall,
  buildParsedCall,
  finish,
  type HostOptions,
  isPassed,
  openClaims,
  requestFor,
  run,
  runWith,
} from "./host.js";
export type { ErasureOptions } from "./owner.js";
export { type Owner, type OwnerOptions, owner, type Resolution } from "./owner.js";
export { auditOwners } from "./owners/audit.js";
export { type OwnerRecords, usableGrant } from "./owners/records.js";
export { checkOwners, type OwnerKeys } from "./owners/roster.js";
export {
  finishRead,
  type Read,
  readsBy,
  recordsSources,
  recordTool,
  runRead,
  type SourceSpec,
} from "./reads.js";
export { type RotateOptions, type Rotation, revokeKey, rotateKey } from "./rotation.js";
export type { Stat } from "./stats.js";
export { type Authorization, authorize, commit, type Evaluation, evaluate } from "./steps.js";
