import { claude } from "@sprag/adapters/hooks/claude";
import { codex } from "@sprag/adapters/hooks/codex";
import { gemini } from "@sprag/adapters/hooks/gemini";
import type { HookHost } from "@sprag/adapters/hooks/host";
import { Option } from "commander";

export type HostName = "claude" | "codex" | "gemini";

/** The coding agents that have hooks, by the name that `--host` takes. */
export const HOSTS: Readonly<Record<HostName, HookHost>> = { claude, codex, gemini };

export function hostOption(description: string): Option {
  return new Option("--host <name>", description).choices(Object.keys(HOSTS));
}
