import type { Command } from "commander";
import { EXIT } from "../../output/exit.js";
import { countText, examples } from "../../output/layout.js";
import { printAll, printJson } from "../../output/terminal.js";
import { type Coverage, coverageOf, describeCoverage, endingServers, timeoutOption } from "../mcp/listing.js";

interface Flags {
  readonly json?: boolean;
}

interface CheckFlags extends Flags {
  readonly from?: string;
  readonly timeout: number;
}

/** Without a client's file, the only tools that are known are those that the policy itself names. */
async function coverage(file: string, from: string | undefined, timeoutMs: number): Promise<Coverage[]> {
  const { inspectPolicy } = await import("@sprag/policy");
  const policy = await inspectPolicy(file);
  if (from === undefined) return [{ server: file, unmapped: policy.survey(policy.namedTools).unmapped }];
  const { listServers } = await import("@sprag/mcp");
  return (await endingServers(() => listServers(from, timeoutMs))).map((listing) =>
    coverageOf(policy, listing),
  );
}

async function check(file: string, { json, from, timeout }: CheckFlags): Promise<void> {
  const { checkPolicy, formatFinding } = await import("@sprag/policy");
  const report = await checkPolicy(file);
  const { errors, warnings, notes = [] } = report;
  if (errors.length > 0) process.exitCode = EXIT.refused;
  const servers = errors.length === 0 ? await coverage(file, from, timeout * 1000) : undefined;
  if (json) return printJson(from === undefined ? report : { ...report, servers });
  const doubts = warnings.length > 0 ? `, with ${countText(warnings.length, "warning")}` : "";
  await printAll([
    ...errors.map((error) => formatFinding({ ...error, message: `error: ${error.message}` })),
    ...warnings.map((warning) => formatFinding({ ...warning, message: `warning: ${warning.message}` })),
    ...notes.map((note) => formatFinding({ ...note, message: `note: ${note.message}` })),
    ...describeCoverage(servers ?? []),
    errors.length > 0 ? `${file} has ${countText(errors.length, "mistake")}.` : `${file} is valid${doubts}.`,
  ]);
}

async function test(file: string, { json }: Flags): Promise<void> {
  const { testPolicy, formatFinding } = await import("@sprag/policy");
  const results = await testPolicy(file);
  const failed = results.filter(({ failure }) => failure).length;
  if (failed > 0) process.exitCode = EXIT.refused;
  if (json) return printJson(results);
  await printAll([
    ...results.flatMap(({ name, failure }) =>
      failure ? [`FAIL  ${name}`, `      ${formatFinding(failure)}`] : [`ok    ${name}`],
    ),
    `${results.length - failed} passed, ${failed} failed.`,
  ]);
}

/** Adds `check` and `test`. */
export function addCheckCommands(program: Command): void {
  program
    .command("check")
    .description("find a policy file's mistakes, and warn of rules that can never match")
    .argument("[file]", "a YAML or JSON policy", "sprag.yaml")
    .option("--from <config>", "an MCP client's file: start its servers, and say which tools have no mapping")
    .addOption(timeoutOption())
    .option("--json", "print JSON")
    .addHelpText("after", "\nIt exits 1 on a mistake, and 0 with only warnings.")
    .addHelpText("after", examples("check sprag.yaml", "check sprag.yaml --from .mcp.json"))
    .action(check);

  program
    .command("test")
    .description("run a policy file's tests, with no tool and no store")
    .argument("[file]", "a YAML or JSON policy with a tests list", "sprag.yaml")
    .option("--json", "print JSON")
    .addHelpText("after", "\nIt exits 1 if a call is not decided as expected.")
    .addHelpText("after", examples("test sprag.yaml"))
    .action(test);
}
