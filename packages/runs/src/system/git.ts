import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, existsSync, openSync, readFileSync, readSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { SpragError } from "@sprag/core";
import { codeOf } from "./disk.js";

export interface GitOptions {
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
  readonly input?: string | Buffer;
  /** Reads the user's own configuration, as a command in their project must. */
  readonly asUser?: boolean;
  /** The highest exit code that is an answer, and no failure. It is 0 unless set. */
  readonly maxCode?: number;
  /**
   * An empty folder for what it prints and how it ends, which `awaitedCode` reads. With no pipe to break, it goes on to
   * its end even if this process is killed.
   */
  readonly watched?: string;
}

export interface GitResult {
  readonly code: number;
  readonly output: Buffer;
  readonly errors: string;
}

const MAX_OUTPUT_BYTES = 1024 ** 3;

/** No hook, monitor or maintenance starts, and what is written is on the disk when git ends. */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.splitIndex=false",
  "core.fsync=committed",
  "core.filesRefLockTimeout=10000",
  "maintenance.auto=false",
  "protocol.version=2",
  "protocol.file.allow=always",
].flatMap((setting) => ["-c", setting]);

const VARIABLES = {
  LC_ALL: "C",
  GIT_OPTIONAL_LOCKS: "0",
  GIT_NO_LAZY_FETCH: "1",
  GIT_NO_REPLACE_OBJECTS: "1",
};
const OWN_CONFIGURATION = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_ATTR_NOSYSTEM: "1",
};

/** The named pipe has a writer for exactly as long as git lives, which a process id cannot show after a restart. */
const WATCH =
  'exec >"$0/log" 2>&1; mkfifo "$0/alive"; exec 3<>"$0/alive"; "$@"; code=$?; echo $code >"$0/code"; exit $code';

const NAMES_A_REPOSITORY =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|NAMESPACE|SHALLOW_FILE|QUARANTINE_PATH|(ALTERNATE_)?OBJECT_DIRECTOR(Y|IES))$/;

/** An environment without the variables that tie git to one repository, which a git hook passes on. */
export function withoutRepository(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !NAMES_A_REPOSITORY.test(name)));
}

function start(args: readonly string[], options: GitOptions): ChildProcessWithoutNullStreams {
  const { cwd, env, input, asUser, watched } = options;
  const [program = "", ...words] = [...(watched ? ["/bin/sh", "-c", WATCH, watched] : []), "git"];
  const inherited = asUser
    ? withoutRepository(process.env)
    : { PATH: process.env.PATH, ...OWN_CONFIGURATION };
  // In a process group of its own, it finishes its step and removes its locks even if this process is killed.
  const child = spawn(program, [...words, ...SETTINGS, ...args], {
    cwd,
    env: { ...inherited, ...VARIABLES, ...env },
    detached: true,
  });
  // Git need not read all its input. Its exit code says how it went.
  child.stdin.on("error", () => {}).end(input);
  return child;
}

async function endOf(
  child: ChildProcessWithoutNullStreams,
  args: readonly string[],
  { maxCode = 0, watched }: GitOptions,
) {
  const [errors, [code, signal]] = await Promise.all([text(child.stderr), once(child, "close")]).catch(
    (cause) => {
      if (codeOf(cause) !== "ENOENT") throw cause;
      throw new SpragError("resource_unavailable", "Git was not found. Install git 2.38 or later.", {
        cause,
      });
    },
  );
  if (code !== null && code <= maxCode) return { code: code as number, errors };
  const command = args.find((word, place) => word !== "-c" && args[place - 1] !== "-c");
  const problem =
    (watched ? readFileSync(join(watched, "log"), "utf8") : errors).trim().slice(-1000) ||
    `It ended with ${signal ?? code}.`;
  throw new SpragError("resource_unavailable", `git ${command} failed: ${problem}`);
}

/** Runs git to its end. @throws SpragError `resource_unavailable` */
export async function git(args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
  const child = start(args, options);
  const chunks: Buffer[] = [];
  let bytes = 0;
  child.stdout.on("data", (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes > MAX_OUTPUT_BYTES) child.kill("SIGKILL");
    else chunks.push(chunk);
  });
  return { ...(await endOf(child, args, options)), output: Buffer.concat(chunks) };
}

/** Runs git, and gives its output as it comes. @throws SpragError `resource_unavailable` */
export async function* gitStream(args: readonly string[], options: GitOptions): AsyncGenerator<Buffer> {
  const child = start(args, options);
  const ended = endOf(child, args, options);
  // A reader that stops early closes the pipe, and git then fails with nobody to tell.
  ended.catch(() => {});
  yield* child.stdout;
  await ended;
}

function hasWriter(pipe: string): boolean {
  if (!existsSync(pipe)) return false;
  const descriptor = openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    return readSync(descriptor, Buffer.alloc(1)) > 0;
  } catch (error) {
    if (codeOf(error) === "EAGAIN") return true;
    throw error;
  } finally {
    closeSync(descriptor);
  }
}

/** Waits for a watched git, whichever process started it. It gives no exit code if git was killed, or never began. */
export async function awaitedCode(watched: string): Promise<number | undefined> {
  const file = join(watched, "code");
  const codeNow = () => (existsSync(file) ? Number.parseInt(readFileSync(file, "utf8"), 10) : Number.NaN);
  while (Number.isNaN(codeNow()) && hasWriter(join(watched, "alive"))) await setTimeout(50);
  // A shell reports a signal as a code above 128.
  return codeNow() <= 128 ? codeNow() : undefined;
}

/** The one line that git printed. */
export const lineOf = ({ output }: GitResult): string => output.toString().replace(/\n$/, "");

/** What git printed with `-z`. */
export const fieldsOf = ({ output }: GitResult): string[] => output.toString().split("\0").slice(0, -1);

/** Input for git with `-z`. */
export const terminated = (fields: readonly string[]): string => fields.map((field) => `${field}\0`).join("");
