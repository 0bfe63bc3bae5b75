import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { foldersAbove } from "@sprag/core";
import { realPath } from "@sprag/effects";

/** The folder, beside a client's file, in which `install` keeps what that file held before. */
export const BACKUPS = ".sprag-backups";

/** Where MCP clients list their servers, from a project or the home folder. */
const CLIENT_FILES = [
  ".mcp.json",
  "mcp.json",
  ".claude.json",
  ".cursor/mcp.json",
  ".vscode/mcp.json",
  ".codex/config.toml",
  ".gemini/settings.json",
  ".zed/settings.json",
  ".config/zed/settings.json",
  ".codeium/windsurf/mcp_config.json",
  ...["", ".config/opencode/"].flatMap((folder) => [`${folder}opencode.json`, `${folder}opencode.jsonc`]),
  ...[".config", "Library/Application Support", "AppData/Roaming"].flatMap((folder) => [
    `${folder}/Claude/claude_desktop_config.json`,
    `${folder}/Code/User/mcp.json`,
  ]),
];

/**
 * The clients' files that may have started this proxy, and their backups. A tool that changed one could take the proxy
 * away, and one that read it would see the servers' keys.
 */
export function clientFiles(policy: string): string[] {
  const folders = new Set([
    homedir(),
    process.cwd(),
    ...[process.cwd(), resolve(policy)].flatMap(foldersAbove),
  ]);
  return [...folders]
    .flatMap((folder) => CLIENT_FILES.map((name) => join(folder, name)))
    .filter((file) => existsSync(file))
    .flatMap((file) => [file, join(dirname(realPath(file)), BACKUPS)]);
}
