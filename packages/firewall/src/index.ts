export type { Reconciled } from "./attempt/recover.js";
export type { Attempt, Call, Reply, ToolTraits } from "./call/call.js";
export type { Context, FullContext } from "./call/context.js";
export type { ToolSpec } from "./call/spec.js";
export * from "./feed/api.js";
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
export * from "./inspect/api.js";
export type { DenyOptions } from "./owner/answers.js";
export * from "./owner/api.js";
export type { GrantOptions } from "./owner/grants.js";
export { type Owner, owner, type Resolution } from "./owner/owner.js";
export type { UnresolvedAttempt } from "./owner/unresolved.js";
export {
  cancelObligation,
  finishObligation,
  obligation,
  type ReplanParams,
  replan,
} from "./portfolio/definitions.js";
export type { AcceptedObligation, Portfolio, ResourceUse } from "./portfolio/view.js";
export * from "./proof/api.js";
export * from "./runs/api.js";
export { buildCall, claim, type Handoff, requestFor, runCall, settle } from "./seams.js";
export type { FirewallOptions } from "./setup/options.js";
export type { Stat } from "./stats.js";
export { type Authorization, authorize, commit, type Evaluation, evaluate } from "./steps.js";
export { type ToolResult, toToolResult } from "./tool-result.js";
