export type { Reconciled } from "./attempt/recover.js";
export type { Attempt, Call, Reply, ToolTraits } from "./call/call.js";
export type { Context, FullContext } from "./call/context.js";
export type { ToolSpec } from "./call/spec.js";
export { type Notice, type RequestFeed, requestFeed } from "./feed/request-feed.js";
export type { StepResult, Watch, WatchedStep, Watcher } from "./feed/watch.js";
export { watchCalls } from "./feed/watch-calls.js";
export {
  type Firewall,
  type MissionFilter,
  openFirewall,
  openFirewallOn,
  type ScopeFilter,
} from "./firewall.js";
export {
  type GovernedDecorator,
  type GovernedTool,
  governed,
  type MethodSpec,
} from "./governed.js";
export type { AttemptView } from "./inspect/attempt.js";
export type { Capacity } from "./inspect/capacity.js";
export type { LimitInUse, OpenBreaker } from "./inspect/gauges.js";
export { type Inspector, inspectors, type Summary } from "./inspect/inspector.js";
export type { MissionEntry, MissionView } from "./inspect/mission.js";
export type { Page } from "./inspect/page.js";
export type { RequestView } from "./inspect/request.js";
export type { Moment } from "./inspect/timeline.js";
export type { DenyOptions } from "./owner/answers.js";
export type { GrantOptions } from "./owner/grants.js";
export type { OwnerOptions } from "./owner/owner.js";
export { type Owner, owner, type Resolution } from "./owner/owner.js";
export { checkOwners, type OwnerKeys } from "./owner/roster.js";
export type { OwnersVote } from "./owner/succession.js";
export type { UnresolvedAttempt } from "./owner/unresolved.js";
export {
  cancelObligation,
  finishObligation,
  obligation,
  type ReplanParams,
  replan,
} from "./portfolio/definitions.js";
export type { AcceptedObligation, Portfolio, ResourceUse } from "./portfolio/view.js";
export { exportBundle } from "./proof/bundle.js";
export { RunBook, type Sealing } from "./runs/book.js";
export { type PromotionParams, promotion } from "./runs/promotion.js";
export type {
  ChangeSummary,
  DeferredCall,
  Disposition,
  Mark,
  Publication,
  RootRecord,
  RunDelivery,
  RunFacts,
  RunFinding,
  RunRecord,
  State,
} from "./runs/records.js";
export type { Retention } from "./runs/retention.js";
export { getRun, listRuns, type Run, type RunFilter, type RunPage } from "./runs/view.js";
export { buildCall, claim, type Handoff, requestFor, runCall, settle } from "./seams.js";
export type { FirewallOptions } from "./setup/options.js";
export { type RotateOptions, type Rotation, revokeKey, rotateKey } from "./setup/rotation.js";
export type { Stat } from "./stats.js";
export { type Authorization, authorize, commit, type Evaluation, evaluate } from "./steps.js";
export { type ToolResult, toToolResult } from "./tool-result.js";
