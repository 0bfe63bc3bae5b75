export * as outbox from "../tables/outbox.js";
export * as runs from "../tables/runs.js";
