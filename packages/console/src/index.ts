export { fileChanges } from "./file-changes.js";
export { type ConsoleOptions, consoleHandler } from "./handler.js";
export { type ServedConsole, type ServeOptions, serveConsole } from "./serve.js";
export type { ConsoleSession } from "./session.js";
