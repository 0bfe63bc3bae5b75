import { DEFAULT_DEADLINE_MS } from "@sprag/adapters/hooks";
import { failure, isAboutCall, problemWithEvent } from "@sprag/adapters/hooks/host";
import { SpragError } from "@sprag/core";
import { attempts, openLedger, type Store } from "@sprag/ledger";
import { type Command, Option } from "commander";
import { HOSTS, type HostName, hostOption } from "../input/hook-hosts.js";
import { readHookInput } from "../input/hook-input.js";
import { parseWholeNumber } from "../input/parse.js";
import { storeOf, withHostStore } from "../input/store-file.js";
import { EXIT } from "../output/exit.js";
import { examples } from "../output/layout.js";
import { visible, warn } from "../output/terminal.js";
import type { HookSetup } from "./hook-respond.js";

interface HookOptions extends HookSetup {
  readonly host: HostName;
  readonly deadline: number;
}

export function addHookCommand(program: Command): void {
  const hook = program
    .command("hook")
    .description("Answer one hook of a coding agent, from standard input. sprag install --host registers it.")
    .summary("answer a coding agent's hook")
    .addOption(hostOption("the agent that calls it").default("claude"))
    .requiredOption("--policy <file>", "the policy file, which maps tools to effects");
  withHostStore(hook)
    .addOption(new Option("--scope <name>", "the tenant").env("SPRAG_SCOPE").default("default"))
    .option("--signing-key <file>", "a private JWK; PostgreSQL needs one")
    .option("--mission <name>", "the mission (default: the agent's session id)")
    .addOption(
      new Option("--ask <who>", "leave it to Claude's own prompt, where a rule only asks").choices(["host"]),
    )
    .option(
      "--lease <seconds>",
      "how long a tool may run before its attempt counts as lost (default: 600)",
      parseWholeNumber,
    )
    .option(
      "--deadline <seconds>",
      "when to give up and deny; keep it below the hook's timeout",
      parseWholeNumber,
      DEFAULT_DEADLINE_MS / 1000,
    )
    .addHelpText("after", examples("hook --policy /srv/sprag.yaml --store /srv/sprag.db < input.json"))
    .action(runHook);
}

/** An agent may run the tool when a hook crashes or overruns, so every end, however it comes, is an answer. */
async function runHook(options: HookOptions): Promise<void> {
  const host = HOSTS[options.host];
  let event = host.events.before;
  let answered = false;
  const answer = (output: object = {}, code: number = EXIT.ok) => {
    if (answered) return;
    answered = true;
    process.stdout.write(`${visible(JSON.stringify(output))}\n`, () => process.exit(code));
  };
  const fail = (error: unknown) => answer(failure(host, event, error));
  process.on("uncaughtException", fail);
  // Counted from the start of the process, as the host counts.
  const leftMs = () => Math.max(0, options.deadline * 1000 - performance.now());
  setTimeout(() => fail(new Error(`It did not finish within ${options.deadline} s.`)), leftMs());

  try {
    const input = await readHookInput(process.stdin);
    event = input.hook_event_name;
    const problem = problemWithEvent(host, event);
    if (problem) {
      warn(problem);
      // Code 2 stops the tool that an event names. At any other event it could keep the agent from ending its turn.
      if (input.tool_name === undefined) return answer({ systemMessage: problem }, EXIT.refused);
      // Gemini CLI heeds the code only where the output is not JSON, so it gets its own denial.
      return answer({ ...HOSTS.gemini.deny(problem), systemMessage: problem }, EXIT.usage);
    }
    if (isAboutCall(host, event) && typeof input.tool_name !== "string")
      throw new SpragError("invalid_argument", "The hook's input has no tool_name.");
    if (event === host.events.afterBatch && (await hasNothingOpen(options))) return answer();
    const { respond } = await import("./hook-respond.js");
    answer(await respond(host, options, input, leftMs));
  } catch (error) {
    fail(error);
  }
}

/** With no open attempt there is nothing to settle, and so no need to load the policy. */
async function hasNothingOpen(options: HookOptions): Promise<boolean> {
  // A ledger that does not open goes the full way, which creates it or says what is wrong with it.
  const ledger = await openLedger(storeOf(options), { create: false }).catch(() => undefined);
  if (!ledger) return false;
  try {
    return (await (ledger as Store).read(options.scope, attempts.open)).length === 0;
  } finally {
    await ledger.close();
  }
}
