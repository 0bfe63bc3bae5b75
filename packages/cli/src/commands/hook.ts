import { answerHook, DEFAULT_DEADLINE_MS } from "@sprag/adapters/claude";
import {
  CALL_EVENTS,
  failure,
  type HookInput,
  type HookOutput,
  problemWithEvent,
  serverOf,
} from "@sprag/adapters/claude-events";
import { openFirewall } from "@sprag/builtins";
import { listOf, SpragError } from "@sprag/core";
import { type Command, Option } from "commander";
import { readHookInput } from "../input/hook-input.js";
import { readPrivateKey } from "../input/key-files.js";
import { parseWholeNumber } from "../input/parse.js";
import { EXIT } from "../output/exit.js";
import { examples } from "../output/layout.js";
import { visible, warn } from "../output/terminal.js";

interface HookOptions {
  readonly policy: string;
  readonly store: string;
  readonly scope: string;
  readonly mission?: string;
  readonly ask?: "host";
  readonly lease?: number;
  readonly deadline: number;
  readonly signingKey?: string;
}

export function addHookCommand(program: Command): void {
  program
    .command("hook")
    .description(
      "Govern Claude's tools. Register it for PreToolUse, PostToolUse, PostToolUseFailure, PostToolBatch, Stop and SessionEnd.",
    )
    .summary("govern Claude's tools")
    .requiredOption("--policy <file>", "the policy file, which maps tools to effects")
    .addOption(
      new Option("--store <store>", "the ledger: a SQLite file or a postgres:// URL")
        .env("SPRAG_STORE")
        .makeOptionMandatory(),
    )
    .addOption(new Option("--scope <name>", "the tenant").env("SPRAG_SCOPE").default("default"))
    .option("--signing-key <file>", "a private JWK; PostgreSQL needs one")
    .option("--mission <name>", "the mission (default: Claude's session id)")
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

/** Claude runs the tool when a hook crashes or overruns, so every end, however it comes, is an answer. */
async function runHook(options: HookOptions): Promise<void> {
  let event = "PreToolUse";
  let answered = false;
  const answer = (output: HookOutput, code: number = EXIT.ok) => {
    if (answered) return;
    answered = true;
    process.stdout.write(`${visible(JSON.stringify(output))}\n`, () => process.exit(code));
  };
  const fail = (error: unknown) => answer(failure(event, error));
  process.on("uncaughtException", fail);
  // Counted from the start of the process, as the host counts.
  const leftMs = () => Math.max(0, options.deadline * 1000 - performance.now());
  setTimeout(() => fail(new Error(`It did not finish within ${options.deadline} s.`)), leftMs());

  try {
    const input = await readHookInput(process.stdin);
    event = input.hook_event_name;
    const problem = problemWithEvent(event);
    if (problem) {
      warn(problem);
      // Code 2 stops the tool that an event names. At any other event it could keep Claude from ending its turn.
      return answer({ systemMessage: problem }, input.tool_name === undefined ? EXIT.refused : EXIT.usage);
    }
    if (CALL_EVENTS.includes(event) && typeof input.tool_name !== "string")
      throw new SpragError("invalid_argument", "The hook's input has no tool_name.");
    answer(await respond(options, input, leftMs));
  } catch (error) {
    fail(error);
  }
}

async function respond(options: HookOptions, input: HookInput, leftMs: () => number): Promise<HookOutput> {
  const { loadPolicy } = await import("@sprag/policy");
  const loaded = await loadPolicy(options.policy, {
    callTool: cannotCall,
    keepOut: listOf(options.signingKey),
  });
  const context = { scope: options.scope, mission: options.mission ?? input.session_id };
  const firewall = await openFirewall({
    store: options.store,
    signingKey: options.signingKey === undefined ? undefined : await readPrivateKey(options.signingKey),
    secretKey: process.env.SPRAG_SECRET_KEY,
    ...loaded,
  });
  try {
    const leaseMs = options.lease === undefined ? undefined : options.lease * 1000;
    const spec = { ...loaded.tool(input.tool_name ?? "", serverOf(input)), context };
    return await answerHook(firewall, spec, input, {
      ask: options.ask,
      leaseMs,
      deadlineMs: leftMs(),
    });
  } finally {
    await firewall.close();
  }
}

/** A hook has no way to the host's tools. Only the effects that are read through one are blocked for that. */
function cannotCall(tool: string): never {
  throw new Error(
    `A hook cannot call the tool ${tool}. Govern this call through sprag proxy, or take read out of its effect.`,
  );
}
