import { warn } from "../../output/terminal.js";

const EVERY_MS = 2000;

/** Shows what a long step is doing, now and then, on standard error. A command that is quick shows nothing. */
export function progressReporter(): (message: string) => void {
  let last = performance.now();
  return (message) => {
    if (performance.now() - last < EVERY_MS) return;
    last = performance.now();
    warn(`sprag: ${message}`);
  };
}
