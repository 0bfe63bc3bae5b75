/**
 * Test a policy under any test runner: a manual clock, a firewall in memory and a scripted owner.
 *
 * @module sprag/testing
 */
export {
  type ManualClock,
  manualClock,
  memoryFirewall,
  type Script,
  type ScriptedAnswer,
  type ScriptedOwner,
  scriptedOwner,
} from "@sprag/testing";
