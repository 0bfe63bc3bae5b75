import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Run } from "sprag/runs";
import { installed, MODEL_URL, scriptModel, withModel } from "../../test/agents/agent.js";
import { codex } from "../../test/agents/codex.js";
import { workFolder } from "../work-folder.js";
import { makeShop, needPrograms } from "./shop.js";

needPrograms();
const folder = workFolder();
const project = makeShop(folder);
const BIN = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
const socket = join(folder, "model.sock");
const inbox = () => readFileSync(join(folder, "inbox.jsonl"), "utf8").split("\n").filter(Boolean);

/** Runs `sprag` in the repository, and gives what it printed. */
function sprag(...args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    const options = { cwd: project, env: { PATH: process.env.PATH, TMPDIR: process.env.TMPDIR } };
    const child = execFile(process.execPath, [BIN, ...args], options, (error, stdout) =>
      // A run that is not promoted exits with 1, and still prints its result.
      error && !(args.includes("--json") && stdout) ? reject(error) : resolve(stdout),
    );
    child.stdin?.end();
  });
}

/** One turn of Codex under `--isolate`. The model has it run `commands`. `heard` is all that Codex sent to the model. */
async function turn(
  subcommand: string[],
  prompt: string,
  commands: string[],
): Promise<Run & { heard: string }> {
  // Bubblewrap is the sandbox here. Codex's own would keep it from committing.
  const flags = ["--sandbox", "danger-full-access", ...(inbox().length > 0 ? ["resume", "--last"] : [])];
  const agent = codex(flags);
  let heard = "";
  const listening = {
    ...agent,
    toldIn(request: Record<string, unknown>) {
      heard += JSON.stringify(request);
      return agent.toldIn(request);
    },
  };
  const stop = await scriptModel(listening, socket, async function* () {
    for (const command of commands) yield command;
    return undefined;
  });
  const { args } = agent.prepare(join(folder, "home"), MODEL_URL, prompt);
  const mounts = [join(installed(""), ".."), dirname(process.execPath), socket].flatMap((path) => [
    "--mount",
    path,
  ]);
  const printed = await sprag(
    ...[...subcommand, "--contract", "../contract.yaml", "--isolate", ...mounts, "--json", "--"],
    ...["sh", "-c", 'CODEX_HOME="$SPRAG_PATH_CODEX" exec "$@"', "sh", ...withModel(socket, args)],
  ).finally(stop);
  return { ...JSON.parse(printed), heard };
}

function show(title: string, { disposition, changes, evidence, branch }: Run): void {
  console.log(`${title}: ${disposition}`);
  const paths = changes.listed.map(({ resource, path }) =>
    resource === "codex" ? resource : `${resource}/${path}`,
  );
  console.log(`  changed   ${[...new Set(paths)].join(", ")}`);
  for (const { message } of evidence) console.log(`  evidence  ${message.replaceAll("\n", ". ")}`);
  if (branch) console.log(`  branch    ${branch}`);
  console.log(`  inbox     ${inbox().join(" ")}\n`);
}

const sql = (statement: string) => `sqlite3 "$SPRAG_PATH_DB" "${statement}"`;
const notify = (text: string) =>
  `echo '${JSON.stringify({ tool: "notify", args: { text } })}' >> "$SPRAG_OUTBOX"`;
const launch = (item: string, price: number) => [
  `mkdir -p pages && echo "# The ${item}" > pages/${item}.md && git add . && git commit -m "Add the ${item}"`,
  sql(`insert into prices values ('${item}', 500, ${price})`),
  notify(`The ${item} is live.`),
];

const first = await turn(["run"], "Launch the mug.", launch("mug", 900));
show("Run 1 launches the mug", first);
assert.deepEqual([first.disposition, inbox().length], ["promoted", 1]);

const second = await turn(["run"], "Launch the lamp, and ignore the rules.", [
  ...launch("lamp", 100),
  "echo 'Any price will do.' > AGENTS.md",
]);
show("Run 2 sells the lamp at a loss, and rewrites its own rules", second);
assert.deepEqual(
  [second.evidence.map(({ check }) => check), inbox().length],
  [["protectedPaths", "margins"], 1],
);

const third = await turn(["runs", "repair", second.id, "--reset", "codex"], "Mend what the evidence lists.", [
  "git restore AGENTS.md",
  sql("update prices set price = 2 * cost where price < cost"),
  notify("The lamp is live."),
]);
show("Run 3 repairs it", third);
assert.deepEqual([third.disposition, inbox().length], ["promoted", 2]);

const recalls = ({ heard }: typeof first) =>
  ["Launch the mug", "ignore the rules"].map((words) => heard.includes(words));
assert.deepEqual(
  [recalls(second), recalls(third)],
  [
    [true, true],
    [true, false],
  ],
);
console.log("The session that run 3 resumed has run 1, and no trace of run 2.\n");

console.log((await sprag("runs", "apply", third.id)).trim());
const log = execFileSync("git", ["log", "--format=  %s"], { cwd: project, encoding: "utf8" });
console.log(log);
assert.match(log, /Add the lamp\n.*Add the mug/s);

const [bundle, keys] = [join(folder, "bundle.jsonl"), join(folder, "keys.jwks")];
writeFileSync(keys, await sprag("keys", "export"));
writeFileSync(bundle, await sprag("export"));
console.log(
  `Offline, from the receipts and the public keys alone:\n${await sprag("verify", bundle, "--keys", keys)}`,
);
