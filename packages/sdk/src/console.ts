/**
 * The owner's console, as a `fetch` handler for a host to mount or as a server on loopback.
 *
 * @module sprag/console
 */
export {
  type ConsoleOptions,
  type ConsoleSession,
  consoleHandler,
  type ServedConsole,
  type ServeOptions,
  serveConsole,
} from "@sprag/console";
