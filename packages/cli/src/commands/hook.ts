import { text } from "node:stream/consumers";
import {
  answerHook,
  DEFAULT_DEADLINE_MS,
  failure,
  type HookInput,
  type HookOutput,
} from "@sprag/adapters/claude";
import { openFirewall } from "@sprag/builtins";
import { isObject, SpragError } from "@sprag/core";
import { type Command, Option } from "commander";
import { readPrivateKey } from "../input/key-files.js";
import { parseWholeNumber } from "../input/parse.js";
import { examples } from "../output/layout.js";
import { visible } from "../output/terminal.js";

interface HookOptions {
  readonly policy: string;
  readonly store: string;
  readonly scope: string;
  readonly mission?: string;
  readonly lease?: number;
  readonly deadline: number;
  readonly signingKey?: string;
}

export function addHookCommand(program: Command): void {
  program
    .command("hook")
    .description("govern Claude's tools: run it for PreToolUse, PostToolUse and PostToolUseFailure")
    .requiredOption("--policy <file>", "the policy file, which maps tools to effects")
    .addOption(
      new Option("--store <store>", "the ledger: a SQLite file or a postgres:// URL")
        .env("SPRAG_STORE")
        .makeOptionMandatory(),
    )
    .addOption(new Option("--scope <name>", "the tenant").env("SPRAG_SCOPE").default("default"))
    .option("--signing-key <file>", "a private JWK; PostgreSQL needs one")
    .option("--mission <name>", "the mission (default: Claude's session id)")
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

/** Claude runs the tool when a hook crashes or overruns, so every end, however it comes, is an answer and exit code 0. */
async function runHook(options: HookOptions): Promise<void> {
  let event = "PreToolUse";
  let answered = false;
  const answer = (output: HookOutput) => {
    if (answered) return;
    answered = true;
    process.stdout.write(`${visible(JSON.stringify(output))}\n`, () => process.exit(0));
  };
  const fail = (error: unknown) => answer(failure(event, error));
  process.on("uncaughtException", fail);
  // Counted from the start of the process, as the host counts.
  const leftMs = () => Math.max(0, options.deadline * 1000 - performance.now());
  setTimeout(() => fail(new Error(`It did not finish within ${options.deadline} s.`)), leftMs());

  try {
    const input: unknown = JSON.parse(await text(process.stdin));
    if (
      !isObject(input) ||
      typeof input.hook_event_name !== "string" ||
      typeof input.tool_name !== "string"
    ) {
      throw new SpragError("invalid_argument", "Standard input is not the JSON of a tool hook.");
    }
    event = input.hook_event_name;
    answer(await respond(options, input as unknown as HookInput, input.tool_name, leftMs));
  } catch (error) {
    fail(error);
  }
}

async function respond(
  options: HookOptions,
  input: HookInput,
  tool: string,
  leftMs: () => number,
): Promise<HookOutput> {
  const { loadPolicy } = await import("@sprag/policy");
  const loaded = await loadPolicy(options.policy, { callTool: cannotCall });
  const context = { scope: options.scope, mission: options.mission ?? input.session_id };
  const firewall = await openFirewall({
    store: options.store,
    signingKey: options.signingKey === undefined ? undefined : await readPrivateKey(options.signingKey),
    secretKey: process.env.SPRAG_SECRET_KEY,
    ...loaded,
  });
  try {
    const leaseMs = options.lease === undefined ? undefined : options.lease * 1000;
    return await answerHook(firewall, { ...loaded.tool(tool), context }, input, {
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
