import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Command } from "commander";
import { bundle } from "./bundle.js";
import { runChaos } from "./run.js";
import { SAFEGUARDS, type Safeguard } from "./safeguards.js";

/** The first violation of the safeguard's check in 2,000 histories without it. */
async function bySimulation(safeguard: Safeguard): Promise<string | undefined> {
  const scratch = mkdtempSync(join(tmpdir(), "sprag-removal-"));
  try {
    const program = await bundle("test/simulation/main.ts", scratch, safeguard);
    const child = spawn(process.execPath, [program, "--seeds", "2000"], {
      env: { TMPDIR: scratch },
      stdio: ["ignore", "pipe", "inherit"],
    });
    const exited = once(child, "exit");
    let caught: string | undefined;
    for await (const line of createInterface(child.stdout)) {
      if (!line.startsWith(`VIOLATION ${safeguard.check}:`)) continue;
      caught ??= line;
      child.kill();
    }
    await exited;
    return caught;
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

async function byChaos(safeguard: Safeguard): Promise<string | undefined> {
  const { violation } = await runChaos({ store: "postgres", kills: 100, seconds: 60, removal: safeguard });
  return violation?.check === safeguard.check
    ? `VIOLATION ${violation.check}: ${violation.message}`
    : undefined;
}

const command = new Command("npm run removals --")
  .description("Leaves out one safeguard at a time, and fails unless its check does.")
  .argument("[names...]", "only the safeguards whose names contain one of these")
  .parse();
const matches = ({ name }: Safeguard, part: string) => name.toLowerCase().includes(part.toLowerCase());
for (const part of command.args) {
  if (!SAFEGUARDS.some((safeguard) => matches(safeguard, part)))
    command.error(
      `No safeguard's name contains "${part}". They are:\n${SAFEGUARDS.map(({ name }) => name).join("\n")}`,
    );
}

for (const safeguard of SAFEGUARDS) {
  if (command.args.length > 0 && !command.args.some((part) => matches(safeguard, part))) continue;
  const caught = await (safeguard.postgres ? byChaos : bySimulation)(safeguard);
  console.log(
    `Without ${safeguard.name}:\n  ${caught ?? `MISSED: the check "${safeguard.check}" did not fail`}`,
  );
  if (!caught) process.exitCode = 1;
}
