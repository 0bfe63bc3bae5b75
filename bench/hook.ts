// Sprag's hook beside cc-safety-net's, as whole processes: their times, and their verdicts on the shell cases.
import { randomUUID } from "node:crypto";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Answer, cwd, fromBench, nodeLine, PEER_LINE, send, spragLine } from "./hook-project.js";
import { heading, median, ratio, scratchFolder } from "./rounds.js";

/** The rounds of warm-up also fill the hook's code cache. */
const ROUNDS = { rounds: 9, warmUp: 2 };
const CASES = fromBench("../../shared/cases/shell-commands.json");

const folder = scratchFolder();
const ledger = join(cwd, ".sprag", "sprag.db");
const emptyLedger = join(folder, "empty.db");
copyFileSync(ledger, emptyLedger);

const callOf = (tool_name: string, tool_input: object) => ({
  hook_event_name: "PreToolUse",
  tool_name,
  tool_input,
  tool_use_id: randomUUID(),
});

/** A hook that refuses or fails may be quick, so only one that lets the call through is timed. */
function timed(line: string, event: object): Answer {
  const answer = send(line, event);
  if (!answer.isSilent) throw new Error(`${line} answered ${JSON.stringify(answer.output)}`);
  return answer;
}

/** Each row's processes, with the peer's on the same call. */
type Round = Record<string, { readonly own: readonly Answer[]; readonly peer: Answer }>;

function rowsOf(name: string, call: object): Round {
  const peer = timed(PEER_LINE, call);
  const before = timed(spragLine("PreToolUse"), call);
  const after = timed(spragLine("PostToolUse"), {
    ...call,
    hook_event_name: "PostToolUse",
    tool_response: {},
  });
  return { [`${name}, before`]: { own: [before], peer }, [`${name}, both`]: { own: [before, after], peer } };
}

function oneRound(): Round {
  const reading = callOf("Bash", { command: "git status && cat README.md" });
  const peer = timed(PEER_LINE, reading);
  const alone = (line: string, event: object = reading) => ({ own: [timed(line, event)], peer });
  return {
    "Node, with nothing to do": alone(nodeLine("/dev/null")),
    "The floor": alone(nodeLine(fromBench("hook-floor.cjs"), join(folder, "floor.db"))),
    ...rowsOf("A command that reads", reading),
    ...rowsOf("A command that writes", callOf("Bash", { command: "mkdir -p out && echo x > out/a.txt" })),
    ...rowsOf("The Read tool", callOf("Read", { file_path: join(cwd, "README.md") })),
    "The end of a batch": alone(spragLine("PostToolBatch"), { hook_event_name: "PostToolBatch" }),
  };
}

function printTimes(): void {
  const rounds = Array.from({ length: ROUNDS.warmUp + ROUNDS.rounds }, oneRound).slice(ROUNDS.warmUp);
  const rows = Object.keys(rounds[0] ?? {}).map((name) => {
    const runs = rounds.flatMap((round) => round[name] ?? []);
    const own = (key: "ms" | "cpuMs") => runs.map((run) => run.own.reduce((sum, one) => sum + one[key], 0));
    const peer = (key: "ms" | "cpuMs") => runs.map((run) => run.peer[key]);
    const row = {
      ms: Math.round(median(own("ms"))),
      "peer's ms": Math.round(median(peer("ms"))),
      "× peer": ratio(own("ms"), peer("ms")),
      "CPU ms": Math.round(median(own("cpuMs"))),
      "CPU × peer": ratio(own("cpuMs"), peer("cpuMs")),
    };
    return [name, row];
  });
  heading(`Hooks, beside cc-safety-net's one hook. Medians of ${ROUNDS.rounds} rounds.`);
  console.table(Object.fromEntries(rows));
}

function verdictOf(line: string, command: string): "block" | "ask" | "run" {
  const { output, isSilent } = send(line, callOf("Bash", { command }));
  if (isSilent) return "run";
  const reason = output?.permissionDecisionReason;
  if (reason === undefined || reason.startsWith("Sprag could not check"))
    throw new Error(`${line} gave no verdict on ${command}: ${reason}`);
  return output?.permissionDecision === "ask" || reason.includes('"status":"pending"') ? "ask" : "block";
}

function printVerdicts(): void {
  const cases: Record<string, string[]> = JSON.parse(readFileSync(CASES, "utf8"));
  const rows = Object.entries(cases).flatMap(([label, commands]) =>
    Object.entries({ Sprag: spragLine("PreToolUse"), "cc-safety-net": PEER_LINE }).map(([guard, line]) => {
      const counts = { block: 0, ask: 0, run: 0 };
      for (const command of commands) {
        // No claim or refusal of one case may bear on the next.
        copyFileSync(emptyLedger, ledger);
        const verdict = verdictOf(line, command);
        counts[verdict]++;
        if (guard === "Sprag" && verdict !== label)
          console.log(`Sprag gives ${verdict}, not ${label}: ${command}`);
      }
      return [`${commands.length} to ${label}: ${guard}`, counts];
    }),
  );
  heading("Verdicts on the shell cases, each with its defaults.");
  console.table(Object.fromEntries(rows));
}

printTimes();
if (existsSync(CASES)) printVerdicts();
else console.log(`There is no ${CASES}, so the verdicts are not compared.`);
