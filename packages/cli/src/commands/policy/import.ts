import { Argument, type Command } from "commander";
import { examples } from "../../output/layout.js";
import { printAll, warn } from "../../output/terminal.js";

/** Adds `import`. */
export function addImportCommand(program: Command): void {
  program
    .command("import")
    .description("print another program's policy as a Sprag policy")
    .addArgument(
      new Argument("<format>", "the program that it was written for").choices(["agentbrake", "joltrin"]),
    )
    .argument("<file>", "its policy or runbook")
    .addHelpText(
      "after",
      "\nWhat cannot be carried over is named on standard error, and in the policy's comments.",
    )
    .addHelpText(
      "after",
      examples("import agentbrake agent-brake.yml > sprag.yaml", "import joltrin runbooks.json"),
    )
    .action(async (format: string, file: string) => {
      const { importAgentBrake, importJoltrin } = await import("@sprag/policy");
      const { yaml, notes } = await (format === "agentbrake" ? importAgentBrake(file) : importJoltrin(file));
      await printAll(yaml.trimEnd().split("\n"));
      warn(...notes.map((note) => `Note: ${note}`));
    });
}
