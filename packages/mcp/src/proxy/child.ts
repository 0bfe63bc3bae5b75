import type { ChildProcessByStdio } from "node:child_process";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import { NotApplied } from "@sprag/core";
import spawn from "cross-spawn";
import { Lines } from "./lines.js";
import { isRequest } from "./message.js";
import { type Connect, type End, MAX_SERVER_BYTES, receiveText, SERVER_TOO_LONG } from "./upstream.js";

/** Each step of ending a child. Both fit in the two seconds that the official clients give the proxy itself. */
const GRACE_MS = 800;
const CANNOT_START = 127;
const HAS_GROUPS = process.platform !== "win32";

/** Where a server starts, if not as the proxy itself did. */
interface Place {
  readonly env?: Readonly<Record<string, string>>;
  readonly cwd?: string;
  readonly stderr?: "ignore";
}

/** A server that is started as a child process, and speaks on its standard input and output. */
export function childServer(command: string, args: readonly string[], place: Place = {}): Connect {
  // The server is not told where the ledger is, nor the proxy's tokens and keys.
  const env = Object.fromEntries(
    Object.entries({ ...process.env, ...place.env }).filter(([name]) => !name.startsWith("SPRAG_")),
  );

  return (events) => {
    // On Windows, npx is a batch file, which Node's own spawn cannot start.
    const child = spawn(command, args, {
      env,
      cwd: place.cwd,
      stdio: ["pipe", "pipe", place.stderr ?? "inherit"],
      // In a group of its own, so that a server behind a launcher such as npx ends too.
      detached: HAS_GROUPS,
      windowsHide: true,
    }) as ChildProcessByStdio<Writable, Readable, null>;
    const timers: NodeJS.Timeout[] = [];
    let failure: End | undefined;

    function signal(name: NodeJS.Signals): void {
      if (child.pid === undefined) return;
      try {
        process.kill(HAS_GROUPS ? -child.pid : child.pid, name);
      } catch (error) {
        if (Object(error).code !== "ESRCH") events.log(`The server cannot be stopped: ${error}`);
      }
    }
    const kill = () => signal("SIGKILL");
    process.on("exit", kill);

    const lines = new Lines(MAX_SERVER_BYTES, {
      line: (bytes) => receiveText(events, bytes.toString()),
      tooLong: ({ responseId }) => events.lose(new Error(SERVER_TOO_LONG), responseId),
    });
    child.stdout.on("data", (chunk) => lines.push(chunk)).on("end", () => lines.end());
    child.stdin.on("error", (error) => events.lose(new Error(`The server takes no input: ${error.message}`)));
    child.on("error", ({ message }) => {
      failure = { text: `The server cannot be started: ${message}. Check its command.`, code: CANNOT_START };
    });
    child.on("exit", () => {
      kill();
      // Something that left the group may still hold the pipe open.
      timers.push(setTimeout(() => child.stdout.destroy(), GRACE_MS));
    });
    child.on("close", (code, name) => {
      for (const timer of timers) clearTimeout(timer);
      process.off("exit", kill);
      events.end(failure ?? endOf(code, name));
    });

    return {
      send({ message, text }) {
        if (child.stdin.writable) child.stdin.write(`${text}\n`);
        else if (isRequest(message)) events.lose(new NotApplied("The server has stopped."), message.id);
      },
      close() {
        child.stdin.end();
        timers.push(setTimeout(signal, GRACE_MS, "SIGTERM"), setTimeout(kill, 2 * GRACE_MS));
      },
    };
  };
}

function endOf(code: number | null, signal: NodeJS.Signals | null): End {
  return signal
    ? { text: `The server was ended by ${signal}.`, code: 128 + constants.signals[signal] }
    : { text: `The server exited with code ${code}.`, code: code ?? 1 };
}
