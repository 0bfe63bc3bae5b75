export { type ManualClock, manualClock } from "./clock.js";
export { memoryFirewall } from "./firewall.js";
export { type Script, type ScriptedAnswer, type ScriptedOwner, scriptedOwner } from "./owner.js";
