import type { Command } from "commander";
import { addInstallCommand } from "./install.js";
import { addProxyCommand } from "./proxy.js";
import { addServeCommand } from "./serve.js";

export function addMcpCommands(program: Command): void {
  addProxyCommand(program);
  addInstallCommand(program);
  addServeCommand(program);
}
