import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Candidate, Run, RunFinding, RunOptions, Runs } from "@sprag/runs";
import { type Command, Option } from "commander";
import { parseDuration, parseWholeNumber } from "../../input/parse.js";
import { EXIT } from "../../output/exit.js";
import { examples } from "../../output/layout.js";
import { printList, printResult, warn } from "../../output/terminal.js";
import { describeRun } from "./describe.js";
import type { OpenOptions } from "./open.js";
import { withPlaceOptions } from "./place.js";

interface Flags extends OpenOptions {
  readonly mission?: string;
  readonly actor?: string;
  readonly timeout?: number;
  readonly keepMine?: boolean;
  readonly reset?: string[];
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

const ENVIRONMENT = `
The command starts at the top of the candidate's repository or first directory, with these variables:
  SPRAG_RUN          the run's id
  SPRAG_PATH_<NAME>  where each resource's copy is
  SPRAG_OUTBOX       a file: append {"tool": "name", "args": {}} to defer a call
  SPRAG_EVIDENCE     in a repair, a JSON file of what to mend

Without --isolate this is no sandbox: the command can do whatever you can.`;

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

function withOpenOptions(command: Command): Command {
  return withPlaceOptions(command)
    .option("--contract <file>", "what an outcome must meet, in YAML or JSON (default: the root's last one)")
    .option("--policy <file>", "rules for promotions and deferred calls")
    .addOption(new Option("--scope <name>", "the tenant").env("SPRAG_SCOPE"))
    .option("--signing-key <file>", "a private JWK; PostgreSQL needs one");
}

function withRunOptions(command: Command): Command {
  return withOpenOptions(command)
    .option("--mission <name>", "the piece of work in which denials hold")
    .option("--actor <name>", "who is working, for rules and receipts")
    .option(
      "--keep-mine",
      "where your changes conflict with promoted runs, start from those files as you have them",
    )
    .option(
      "--isolate",
      "run the command and the checks under bubblewrap, where only the candidate can be written",
    )
    .option("--network", "with --isolate, share this machine's network")
    .option(
      "--mount <path>",
      "with --isolate, show a file or folder read-only, such as the agent's program; it can be repeated",
      collect,
    );
}

function withCommand(command: Command): Command {
  return withRunOptions(command)
    .argument("<command...>", "after --, the agent's command")
    .option("--timeout <duration>", "how long the command may take (default: 1h)", parseDuration)
    .addHelpText("after", ENVIRONMENT);
}

/** A command as a run's work. With `--json` it writes to standard error, so that the output is only JSON. */
function agent(argv: readonly string[], { json }: Flags) {
  return async (
    { version, project, outbox, exec }: Candidate,
    evidence?: readonly RunFinding[],
  ): Promise<void> => {
    const file = evidence && join(dirname(outbox), "evidence.json");
    if (file) writeFileSync(file, `${JSON.stringify(evidence, null, 2)}\n`);
    if (project !== undefined && !json)
      warn(`sprag: Starting from version ${version}, which has ${project}.`);
    await exec(argv, { env: { SPRAG_EVIDENCE: file }, attach: json ? "stderr" : "stdout" });
  };
}

/** The command that most likely comes next. */
function nextStep({ id, disposition, branch, changes }: Run, { root }: Flags): string[] {
  const place = root === undefined ? "" : ` --root ${root}`;
  if (branch !== undefined && changes.files > 0) return [`To take it: sprag runs apply ${id}${place}`];
  if (disposition === "quarantined" || disposition === "conflict")
    return [`To mend it: sprag runs repair ${id}${place} -- COMMAND`];
  return [];
}

async function conduct(
  flags: Flags,
  mayCreate: boolean,
  start: (runs: Runs, options: RunOptions) => Promise<Run>,
): Promise<void> {
  const { withRuns } = await import("./open.js");
  const { mission, actor, timeout, keepMine } = flags;
  const run = await withRuns(flags, { mayCreate }, (runs) => {
    const stop = new AbortController();
    for (const name of SIGNALS) process.once(name, () => stop.abort());
    return start(runs, { mission, actor, timeout, keepMine, signal: stop.signal });
  });
  printResult(flags.json, run, ...describeRun(run), ...nextStep(run, flags));
  if (run.disposition !== "promoted") process.exitCode = EXIT.refused;
}

/** Adds `run`. */
export function addExecuteCommand(program: Command): void {
  withCommand(program.command("run"))
    .summary("run a command on a candidate, and keep its outcome only if it meets a contract")
    .description(
      "Run any command-line agent on a copy of the accepted state. It exits with 0 only if the run is promoted.",
    )
    .option("--from <folder>", "the project to follow (default: the repository that you are in)")
    .addHelpText(
      "after",
      examples(
        'run -- my-agent "fix the build"',
        "run --contract contract.yaml --isolate --network -- my-agent",
      ),
    )
    .action((argv: string[], flags: Flags) =>
      conduct(flags, true, (runs, options) => runs.execute(agent(argv, flags), options)),
    );
}

/** Adds `repair`, `rollback` and `resume`, which need the contract. */
export function addRepairCommands(group: Command): void {
  withCommand(group.command("repair <id>"))
    .description("run a command on the candidate of a quarantined run or a conflict")
    .option(
      "--reset <resource>",
      "start a resource, such as a session, from the accepted state; it can be repeated",
      collect,
    )
    .addHelpText("after", examples("runs repair ID -- ./mend.sh"))
    .action((id: string, argv: string[], flags: Flags) =>
      conduct(flags, false, (runs, options) =>
        runs.repair(id, agent(argv, flags), { ...options, reset: flags.reset }),
      ),
    );

  withRunOptions(group.command("rollback"))
    .description("promote an earlier version again, under the contract")
    .argument("<version>", "the version to restore", parseWholeNumber)
    .addHelpText("after", examples("runs rollback 3"))
    .action((version: number, flags: Flags) =>
      conduct(flags, false, (runs, options) => runs.rollback(version, options)),
    );

  withOpenOptions(group.command("resume"))
    .description("decide the runs that an owner has answered, and make the calls that are due")
    .addHelpText("after", examples("runs resume --policy sprag.yaml"))
    .action(async (flags: Flags) => {
      const { withRuns } = await import("./open.js");
      const resumed = await withRuns(flags, { mayCreate: false }, async (runs) => runs.resumed);
      await printList(resumed, { json: flags.json, describe: describeRun, none: "Nothing was waiting." });
    });
}
