import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import { errorText, SpragError } from "@sprag/core";
import { type CommandOptions, type CommandResult, runCommand } from "./command.js";
import { isWithin } from "./disk.js";

/** What a command under bubblewrap may reach besides its copy and the system's programs. */
export interface Isolation {
  /** Shares this machine's network, loopback included. There is none unless this is set. */
  readonly network?: boolean;
  /** Files and folders to show read-only at their own paths, such as the agent's program. */
  readonly mounts?: readonly string[];
}

export interface Sandbox extends Isolation {
  /** The real paths that stay out of sight, whatever is mounted around them. */
  readonly secret: readonly string[];
  /** The real paths that stay out of sight, unless a mount names them. */
  readonly projects: readonly string[];
  /** What the copy reads by a relative path, from outside its folder. */
  readonly borrowed: readonly string[];
}

/** Where the copy's folder is, seen from inside. It is the same in every run, and as deep as it is in the work area. */
const INSIDE = "/sprag/work/run";
const HOME = "/home/agent";
/** Neither /run nor /var is among these, since a socket can be used even on a read-only mount. */
const SYSTEM = ["/usr", "/etc", "/opt", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];
const PROBE_MS = 30_000;

const unavailable = (problem: string) =>
  new SpragError("resource_unavailable", `Nothing ran, because it cannot be isolated. ${problem}`);

/** Each path that is shown, and after it whatever must be hidden beneath it. */
function views({ network, mounts = [], secret, projects }: Sandbox): string[] {
  const resolver = network && existsSync("/etc/resolv.conf") ? [realpathSync("/etc/resolv.conf")] : [];
  const named = mounts.map((path) => realpathSync(path));
  const hidden = [...projects, homedir()].filter(existsSync).map((path) => realpathSync(path));
  const masks = [...secret.filter(existsSync), ...hidden.filter((path) => !named.includes(path))];
  const steps = new Map<string, string[]>();
  const masked = new Set<string>();
  for (const path of [...SYSTEM.filter(existsSync), ...resolver, ...mounts]) {
    const real = realpathSync(path);
    steps.set(path, ["--ro-bind", real, path]);
    const beneath = masks.filter((mask) => isWithin(real, mask));
    const isOutermost = (mask: string) => !beneath.some((other) => other !== mask && isWithin(other, mask));
    for (const mask of beneath.filter(isOutermost)) {
      const place = path + mask.slice(real.length);
      const isFolder = statSync(mask).isDirectory();
      steps.set(place, isFolder ? ["--tmpfs", place] : ["--ro-bind", "/dev/null", place]);
      if (isFolder) masked.add(place);
    }
  }
  return [
    ...[...steps.keys()].sort().flatMap((path) => steps.get(path) ?? []),
    ...[...masked].flatMap((path) => ["--remount-ro", path]),
  ];
}

/** Where an isolated command sees a path of the copy in `folder`. */
export const seenInside = (folder: string, path: string): string => join(INSIDE, relative(folder, path));

/** Runs a command under bubblewrap, where only `folder`, and a home and a /tmp that end with it, can be written. */
export function runIsolated(
  sandbox: Sandbox,
  folder: string,
  argv: readonly string[],
  options: CommandOptions,
): Promise<CommandResult> {
  const inside = (path: string) => (isWithin(folder, path) ? seenInside(folder, path) : path);
  const env = Object.entries({
    ...options.env,
    HOME,
    TMPDIR: "/tmp",
    GIT_CEILING_DIRECTORIES: undefined,
    OLDPWD: undefined,
  });
  const bubblewrap = [
    ...["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
    ...(sandbox.network ? ["--share-net"] : []),
    ...["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", HOME],
    ...views(sandbox),
    ...["--bind", folder, INSIDE],
    ...sandbox.borrowed.flatMap((path) => ["--ro-bind", realpathSync(path), seenInside(folder, path)]),
    ...["--remount-ro", "/", "--chdir", inside(options.cwd ?? folder), "--"],
  ];
  return runCommand([...bubblewrap, ...argv], {
    ...options,
    cwd: "/",
    env: Object.fromEntries(env.map(([name, value]) => [name, value && inside(value)])),
  });
}

/**
 * Shows that bubblewrap works here, and gives the isolation with absolute paths.
 *
 * @throws SpragError `invalid_argument` for a mount that cannot be had, or `resource_unavailable`.
 */
export async function proveIsolation(
  { network = false, mounts = [] }: Isolation,
  secret: readonly string[],
): Promise<Isolation> {
  for (const path of mounts) {
    const refuse = (why: string) => new SpragError("invalid_argument", `${path} cannot be mounted: ${why}.`);
    if (!existsSync(path)) throw refuse("it does not exist");
    if (realpathSync(path) === "/") throw refuse("it is the whole machine. Name the program's own folder");
    if (secret.some((own) => isWithin(own, realpathSync(path)))) throw refuse("it is Sprag's own");
  }
  const probe = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "/bin/sh", "-c", ":"];
  const { failure, output } = await runCommand(probe, {
    env: { PATH: process.env.PATH },
    signal: AbortSignal.timeout(PROBE_MS),
  }).catch((error) => {
    throw unavailable(
      `It needs Linux and bubblewrap (on Debian: apt-get install bubblewrap): ${errorText(error)}`,
    );
  });
  if (failure) throw unavailable(`bwrap ${failure}, and needs user namespaces: ${output.trim()}`);
  return { network, mounts: mounts.map((path) => resolve(path)) };
}
