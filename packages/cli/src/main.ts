import { EXIT } from "./output/exit.js";
import { isClosedPipe, warn } from "./output/terminal.js";
import { runProgram } from "./program.js";

/** Runs the process's command line. */
export function main(): Promise<void> {
  // A reader that has seen enough, such as `head`, is no fault. The command still ends with its own exit code.
  process.stdout.on("error", (error) => {
    if (isClosedPipe(error)) return;
    warn(`sprag: The output cannot be written: ${error.message}`);
    process.exit(EXIT.fault);
  });
  process.stderr.on("error", (error) => {
    if (!isClosedPipe(error)) process.exit(EXIT.fault);
  });

  return runProgram(process.argv.slice(2));
}
