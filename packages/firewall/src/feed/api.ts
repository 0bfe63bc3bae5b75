export { type Notice, type RequestFeed, requestFeed } from "./request-feed.js";
export type { StepResult, Watch, WatchedStep, Watcher } from "./watch.js";
export { watchCalls } from "./watch-calls.js";
