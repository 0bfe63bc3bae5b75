// Plays an agent's part against the very command that its settings will have. No tool is run.
import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { COULD_NOT_CHECK, type HookHost } from "@sprag/adapters/hooks/host";
import { errorText, SpragError } from "@sprag/core";
import type { ProxySetup } from "@sprag/mcp";
import { writeStoreFile } from "../../input/store-file.js";

export type TrialStore = Pick<ProxySetup, "store" | "storeFlag">;

export const TRIAL_COMMAND = "touch sprag-trial.txt";

const refusal = (why: string) =>
  new SpragError("invalid_argument", `The hook does not work, so nothing was written. ${why}`);

/** Sends one event through a shell, as an agent does, and gives the hook's answer. */
async function send(line: string, event: object): Promise<string> {
  const running = promisify(execFile)("sh", ["-c", line]);
  // A hook that cannot start reads nothing, and its exit says why.
  running.child.stdin
    ?.on("error", () => {})
    .end(JSON.stringify({ session_id: "trial", cwd: process.cwd(), ...event }));
  const { stdout } = await running.catch((error) => {
    throw refusal(String(error.stderr).trim() || errorText(error.code));
  });
  return stdout.trim();
}

async function expectSilence(line: string, event: object): Promise<void> {
  const answer = await send(line, event);
  if (answer !== "{}") throw refusal(`It answered: ${answer}`);
}

/**
 * Ends a turn on the real ledger, which records nothing. Then it sends a call on a scratch ledger, so that no owner is
 * asked about it. It gives whether the policy let that call through. A database's URL is tried from a scratch file,
 * so that a wrong one does not replace one that works.
 *
 * @throws SpragError `invalid_argument` if the hook cannot start, or cannot use its policy or its ledger.
 */
export async function tryHook(
  { events, settings }: HookHost,
  lineFor: (store?: TrialStore) => string,
  databaseUrl: string | undefined,
): Promise<boolean> {
  const folder = await mkdtemp(join(tmpdir(), "sprag-trial-"));
  try {
    const urlFile = join(folder, "trial.url");
    if (databaseUrl) writeStoreFile(urlFile, databaseUrl);
    await expectSilence(lineFor(databaseUrl ? { storeFlag: "--store-file", store: urlFile } : undefined), {
      hook_event_name: events.end.find((event) => event !== events.afterBatch),
    });
    const line = lineFor({ storeFlag: "--store", store: join(folder, "trial.db") });
    const call = { tool_name: settings.shell, tool_input: { command: TRIAL_COMMAND }, tool_use_id: "trial" };
    const answer = await send(line, { ...call, hook_event_name: events.before });
    if (answer.includes(COULD_NOT_CHECK)) throw refusal(`It answered: ${answer}`);
    if (answer !== "{}") return false;
    await send(line, { ...call, hook_event_name: events.after[0], tool_response: "" });
    return true;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
