import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SpragError } from "@sprag/core";
import type { Candidate, ContractFile, Run, RunFinding, RunOptions, Runs } from "@sprag/runs";
import { type Command, Option } from "commander";
import { parseDuration, parseWholeNumber } from "../../input/parse.js";
import { EXIT } from "../../output/exit.js";
import { examples } from "../../output/layout.js";
import { printList, printResult } from "../../output/terminal.js";
import { describeRun } from "./describe.js";
import type { OpenOptions } from "./open.js";
import { withPlaceOptions } from "./place.js";

interface Flags extends OpenOptions {
  readonly mission?: string;
  readonly actor?: string;
  readonly timeout?: number;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

const ENVIRONMENT = `
The command starts in the candidate's first directory, with these variables:
  SPRAG_RUN          the run's id
  SPRAG_PATH_<NAME>  where each resource's copy is
  SPRAG_OUTBOX       a file: append {"tool": "name", "args": {}} to defer a call
  SPRAG_EVIDENCE     in a repair, a JSON file of what to mend

This isolates state. It is no sandbox: the command can do whatever you can.`;

function withOpenOptions(command: Command): Command {
  return withPlaceOptions(command)
    .requiredOption("--contract <file>", "what an outcome must meet, in YAML or JSON")
    .option("--policy <file>", "rules for promotions and deferred calls")
    .addOption(new Option("--scope <name>", "the tenant").env("SPRAG_SCOPE"))
    .option("--signing-key <file>", "a private JWK; PostgreSQL needs one");
}

function withRunOptions(command: Command): Command {
  return withOpenOptions(command)
    .option("--mission <name>", "the piece of work in which denials hold")
    .option("--actor <name>", "who is working, for rules and receipts");
}

function withCommand(command: Command): Command {
  return withRunOptions(command)
    .argument("<command...>", "after --, the agent's command")
    .option("--timeout <duration>", "how long the command may take (default: 1h)", parseDuration)
    .addHelpText("after", ENVIRONMENT);
}

/** A command as a run's work. With `--json` it writes to standard error, so that the output is only JSON. */
function agent(argv: readonly string[], { options }: ContractFile, { json }: Flags) {
  const [folder] = Object.entries(options.resources).find(([, { kind }]) => kind === "directory") ?? [];
  return async (
    { paths, outbox, env, signal }: Candidate,
    evidence?: readonly RunFinding[],
  ): Promise<void> => {
    const { runCommand } = await import("@sprag/runs");
    const cwd = paths[folder ?? ""] ?? dirname(outbox);
    const file = evidence && join(dirname(outbox), "evidence.json");
    if (file) writeFileSync(file, `${JSON.stringify(evidence, null, 2)}\n`);
    // The ledger and the root are not the agent's business.
    const { SPRAG_STORE, SPRAG_ROOT, SPRAG_SECRET_KEY, ...inherited } = process.env;
    const { failure } = await runCommand(argv, {
      cwd,
      env: { ...inherited, ...env, PWD: cwd, SPRAG_EVIDENCE: file },
      signal,
      attach: json ? 2 : 1,
    });
    if (failure !== undefined) throw new SpragError("not_completed", `${argv[0]} ${failure}.`);
  };
}

async function conduct(
  flags: Flags,
  mayCreate: boolean,
  start: (runs: Runs, file: ContractFile, options: RunOptions) => Promise<Run>,
): Promise<void> {
  const { withRuns } = await import("./open.js");
  const { mission, actor, timeout } = flags;
  const run = await withRuns(flags, { mayCreate }, (runs, file) => {
    const stop = new AbortController();
    for (const name of SIGNALS) process.once(name, () => stop.abort());
    return start(runs, file, { mission, actor, timeout, signal: stop.signal });
  });
  printResult(flags.json, run, ...describeRun(run));
  if (run.disposition !== "promoted") process.exitCode = EXIT.refused;
}

/** Adds `run`. */
export function addExecuteCommand(program: Command): void {
  withCommand(program.command("run"))
    .summary("run a command on a candidate, and keep its outcome only if it meets a contract")
    .description(
      "Run any command-line agent on a copy of the accepted state. It exits with 0 only if the run is promoted.",
    )
    .option("--from <folder>", "for a new root, the project to start from; .git is left out")
    .addHelpText(
      "after",
      examples('run --root .sprag --from . --contract contract.yaml -- my-agent "fix the build"'),
    )
    .action((argv: string[], flags: Flags) =>
      conduct(flags, true, (runs, file, options) => runs.execute(agent(argv, file, flags), options)),
    );
}

/** Adds `repair`, `rollback` and `resume`, which need the contract. */
export function addRepairCommands(group: Command): void {
  withCommand(group.command("repair <id>"))
    .description("run a command on a quarantined run's candidate")
    .addHelpText("after", examples("runs repair ID --root .sprag --contract contract.yaml -- ./mend.sh"))
    .action((id: string, argv: string[], flags: Flags) =>
      conduct(flags, false, (runs, file, options) => runs.repair(id, agent(argv, file, flags), options)),
    );

  withRunOptions(group.command("rollback"))
    .description("promote an earlier version again, under the contract")
    .argument("<version>", "the version to restore", parseWholeNumber)
    .addHelpText("after", examples("runs rollback 3 --root .sprag --contract contract.yaml"))
    .action((version: number, flags: Flags) =>
      conduct(flags, false, (runs, _, options) => runs.rollback(version, options)),
    );

  withOpenOptions(group.command("resume"))
    .description("decide the runs that an owner has answered, and make the calls that are due")
    .addHelpText("after", examples("runs resume --root .sprag --contract contract.yaml --policy sprag.yaml"))
    .action(async (flags: Flags) => {
      const { withRuns } = await import("./open.js");
      const resumed = await withRuns(flags, { mayCreate: false }, async (runs) => runs.resumed);
      await printList(resumed, { json: flags.json, describe: describeRun, none: "Nothing was waiting." });
    });
}
