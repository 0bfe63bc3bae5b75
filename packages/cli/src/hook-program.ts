import { Command } from "commander";
import { addHookCommand } from "./commands/hook.js";
const program = new Command("sprag");
addHookCommand(program);
void program.parseAsync(process.argv.slice(2), { from: "user" });
