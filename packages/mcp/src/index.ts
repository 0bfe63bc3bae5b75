export * from "./install/index.js";
export * from "./proxy/index.js";
export * from "./server/index.js";
