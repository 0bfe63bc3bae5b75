// `sprag hook` alone. The build makes one file of it and its libraries, since loading is most of a hook's time.
import "./zod-jitless.js";
import { Command } from "commander";
import { addHookCommand } from "../commands/hook.js";
import { report } from "../output/exit.js";

const program = new Command("sprag").exitOverride();
addHookCommand(program);
program.parseAsync(process.argv.slice(2), { from: "user" }).catch((error) => {
  process.exitCode = report(error);
});
