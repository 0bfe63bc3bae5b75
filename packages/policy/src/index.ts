export { cel } from "./cel/cel.js";
export { type CheckReport, checkPolicy } from "./check.js";
export type { CallTool } from "./file/effects.js";
export type { SafetyRule } from "./file/safety.js";
export { type Finding, formatFinding } from "./file/source.js";

export { importAgentBrake } from "./importers/agentbrake.js";
export type { Imported } from "./importers/imported.js";
export { importJoltrin } from "./importers/joltrin.js";
export { type LoadedFile, type LoadedPolicy, type LoadOptions, loadFile, loadPolicy } from "./load.js";
export { type Backtest, backtest, type Change } from "./rehearsal/backtest.js";
export { type TestResult, testPolicy } from "./rehearsal/tests.js";
