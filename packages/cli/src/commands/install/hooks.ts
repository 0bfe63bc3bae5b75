import { resolve } from "node:path";
import type { HookHost } from "@sprag/adapters/hooks/host";
import { SpragError } from "@sprag/core";
import type { ProxySetup } from "@sprag/mcp";
import { HOSTS, type HostName } from "../../input/hook-hosts.js";
import { hookScript } from "../../input/launcher.js";
import { quoted } from "../../output/follow-up.js";
import { print } from "../../output/terminal.js";
import { excludeFromGit, undoExclusion } from "./git-exclude.js";
import { TRIAL_COMMAND, type TrialStore, tryHook } from "./hook-trial.js";
import { type InstallOptions, saveDatabaseUrl, setupFor } from "./setup.js";

function commandLine(host: HostName, setup: ProxySetup, ask: string | undefined): string {
  const script = hookScript();
  const words = [
    ...(script ? [process.execPath, script] : setup.launcher),
    ...["hook", "--host", host, "--policy", setup.policy, setup.storeFlag, setup.store],
    ...(setup.signingKey ? ["--signing-key", setup.signingKey] : []),
    ...(ask ? ["--ask", ask] : []),
  ];
  return words.map(quoted).join(" ");
}

/** Every agent stops a tool whose hook exits with 2. So a hook that crashes, or whose Node is gone, stops it too. */
const failingClosed = (line: string) => `${line} || exit 2`;

function entriesFor({ events, settings }: HookHost, line: string): Record<string, object> {
  const entries = Object.entries(settings.entries).map(([event, rest]) => [
    event,
    { type: "command", command: event === events.before ? failingClosed(line) : line, ...rest },
  ]);
  return Object.fromEntries(entries);
}

/** Registers the hook with a coding agent, or takes it out. */
export async function installHooks(name: HostName, options: InstallOptions): Promise<void> {
  const host = HOSTS[name];
  const file = resolve(options.config ?? host.settings.file);
  const { planHooks } = await import("@sprag/mcp");
  const refuse = (problem: string) => new SpragError("invalid_argument", problem);

  if (options.undo) {
    const { apply } = await planHooks(file, {});
    if (!apply) return print(`${file} has no hook of Sprag's. Nothing to change.`);
    if (options.dryRun) return print(`This was a dry run. Sprag's hooks would be taken out of ${file}`);
    const backup = await apply();
    undoExclusion(file);
    return print(
      `Took Sprag's hooks out of ${file}. Restart ${host.title}. The file as it was is in ${backup}`,
    );
  }

  if (process.platform === "win32")
    throw refuse(
      "install --host writes commands for a POSIX shell. Run it under WSL, or register sprag hook by hand.",
    );
  if (options.ask && !host.ask)
    throw refuse(`A hook cannot have ${host.title} prompt its user. Leave out --ask.`);
  const installation = await setupFor(options);
  const { setup, policy, databaseUrl } = installation;
  const lineFor = (store?: TrialStore) => commandLine(name, { ...setup, ...store }, options.ask);
  const { settings, apply } = await planHooks(file, entriesFor(host, lineFor()));
  const switchOff = host.settings.switchedOffBy?.(settings);
  if (switchOff)
    throw refuse(`${file} turns hooks off with ${switchOff}. Take that out, and run this again.`);

  print(`${Object.keys(host.settings.entries).join(", ")}:`, `  ${lineFor()}`);
  if (options.dryRun) return print("This was a dry run. Nothing was written.");
  const passed = await tryHook(host, (store) => failingClosed(lineFor(store)), databaseUrl);
  print(
    `Tried "${TRIAL_COMMAND}" through the hook, without running it. The policy ${passed ? "lets it through" : "stops it"}.`,
  );
  if (policy.survey([host.settings.shell]).unmapped.length > 0)
    print(
      `The policy has no mapping for ${host.settings.shell}, so it cannot read commands. See sprag init --preset coding.`,
    );
  saveDatabaseUrl(installation);
  if (!apply) return print(`${file} has these hooks already. Nothing to change.`);
  const backup = await apply();
  const list = excludeFromGit(file);
  print(
    `Wrote ${file}, with this machine's paths.${backup ? ` The file as it was is in ${backup}` : ""}`,
    ...(list ? [`Added it to ${list}, so that git ignores it.`] : []),
    host.settings.next,
  );
}
