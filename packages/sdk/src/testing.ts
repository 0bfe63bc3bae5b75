/**
 * Test under any test runner: a manual clock, a firewall in memory, a scripted owner and the scenarios for hosts.
 *
 * @module sprag/testing
 */
export {
  type HostSetup,
  type HostSubject,
  hostConformance,
  type ManualClock,
  manualClock,
  memoryFirewall,
  type OpenHost,
  type Script,
  type ScriptedAnswer,
  type ScriptedOwner,
  scriptedOwner,
} from "@sprag/testing";
