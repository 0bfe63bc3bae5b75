export type { AttemptView } from "./attempt.js";
export type { Capacity } from "./capacity.js";
export type { LimitInUse, OpenBreaker } from "./gauges.js";
export { type Inspector, inspectors, type Summary } from "./inspector.js";
export type { MissionEntry, MissionView } from "./mission.js";
export type { Page } from "./page.js";
export type { RequestView } from "./request.js";
export type { Moment } from "./timeline.js";
