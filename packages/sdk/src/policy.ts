/**
 * Policies as YAML or JSON files, and CEL text in place of a policy's functions.
 *
 * @module sprag/policy
 */
export {
  type CallTool,
  cel,
  type LoadedPolicy,
  type LoadOptions,
  loadPolicy,
  type ToolSurvey,
} from "@sprag/policy";
