export { type ManualClock, manualClock } from "./clock.js";
export { memoryFirewall } from "./firewall.js";
export { type HostSetup, type HostSubject, hostConformance, type OpenHost } from "./host-conformance.js";
export { HOST_POLICY, HOST_SCENARIOS, hostResult } from "./host-scenarios.js";
export { type Script, type ScriptedAnswer, type ScriptedOwner, scriptedOwner } from "./owner.js";
