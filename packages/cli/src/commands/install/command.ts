import { SpragError } from "@sprag/core";
import { type Command, Option } from "commander";
import { storeOption } from "../../input/default-store.js";
import { hostOption } from "../../input/hook-hosts.js";
import { examples } from "../../output/layout.js";
import { timeoutOption } from "../mcp/listing.js";
import { installHooks } from "./hooks.js";
import { installProxy } from "./servers.js";
import type { InstallOptions } from "./setup.js";

/** Adds `install`. */
export function addInstallCommand(program: Command): void {
  program
    .command("install")
    .summary("govern a coding agent, or an MCP client's servers")
    .description(
      "With --host, it registers sprag hook with a coding agent, once a trial call has gone through it. Otherwise it edits an MCP client's file so that it starts each server through sprag proxy. It starts each server once, to say which tools have no mapping, and exits 1 if one is left ungoverned. Either way it shows the change and keeps a backup.",
    )
    .addOption(hostOption("the coding agent").conflicts(["server", "list", "timeout"]))
    .option(
      "--config <file>",
      "the client's file, such as .mcp.json, config.toml or opencode.json; with --host, a file other than the project's",
    )
    .option("--policy <file>", "the policy file", "sprag.yaml")
    .addOption(storeOption())
    .option("--signing-key <file>", "a private JWK; PostgreSQL needs one")
    .addOption(
      new Option(
        "--ask <who>",
        "where a rule only asks, leave it to the prompt of Claude or of the MCP client",
      ).choices(["host"]),
    )
    .option("--server <names...>", "only these servers")
    .option("--undo", "take Sprag away, and keep other edits")
    .option("--dry-run", "show the change, and write and start nothing")
    .option("--no-list", "do not start the servers to list their tools")
    .addOption(timeoutOption())
    .addHelpText(
      "after",
      examples(
        "install --host claude",
        "install --config .mcp.json --policy sprag.yaml",
        "install --config .mcp.json --undo",
      ),
    )
    .action(install);
}

function install(options: InstallOptions): Promise<void> {
  if (options.host) return installHooks(options.host, options);
  if (options.config) return installProxy(options.config, options);
  throw new SpragError(
    "invalid_argument",
    "Name a coding agent with --host, or an MCP client's file with --config.",
  );
}
