/**
 * Govern the work of an A2A agent.
 *
 * @module sprag/a2a
 */
export { type GovernedExecutor, governTool, recordAnswer } from "@sprag/adapters/a2a";
export { type AdapterSpec, currentAttempt, type FrameworkSpec } from "@sprag/adapters/spec";
export { recordTool, type SourceSpec } from "@sprag/firewall";
