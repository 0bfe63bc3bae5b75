// The time that a proxy adds to a call of the official filesystem server, over stdio. Run `npm run build` first.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { median } from "./rounds.js";

const READS = Number(process.argv[2] ?? 6000);
const WRITES = Math.ceil(READS / 4);

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const SERVER = here("../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
const SPRAG = here("../dist/cli.js");
const AGENTBRAKE = here("node_modules/agentbrake/dist/src/proxy/index.js");

interface Result {
  readonly isError?: boolean;
  readonly _meta?: { readonly "sprag/outcome"?: { readonly status: string } };
}

const folder = mkdtempSync(join(tmpdir(), "sprag-bench-"));
const work = join(folder, "work");

function file(name: string, content: string | object): string {
  writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  return join(folder, name);
}

/** A bare client, so that an SDK's own time does not hide the differences. */
async function connect(name: string, proxy: readonly string[], env: Record<string, string> = {}) {
  const child = spawn(process.execPath, [...proxy, SERVER, work], { env, stdio: ["pipe", "pipe", "ignore"] });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let lastId = 0;
  async function ask(method: string, params: object): Promise<Result> {
    const id = ++lastId;
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    for (;;) {
      const line = await lines.next();
      if (line.done) throw new Error(`${name} has stopped.`);
      const message = JSON.parse(line.value);
      if (message.id === id) return message.result ?? { isError: true };
    }
  }
  await ask("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name, version: "1" },
  });
  return {
    name,
    call: (tool: string, args: object) => ask("tools/call", { name: tool, arguments: args }),
    close: () => Promise.all([once(child, "close"), child.stdin.end(), child.kill()]),
  };
}

/** Each proxy has one rule, which keeps a read from `.env`. */
function contenders() {
  const pattern = "[.]env$";
  const brake = file("brake.json", {
    version: "3.0",
    agent: { name: "bench", trust_level: "limited" },
    policies: {
      global: {},
      limits: {},
      security: { granular_rules: [{ tool: "read_text_file", deny_if: { arguments: { path: pattern } } }] },
    },
  });
  const sprag = (name: string, policy: object) => [
    ...[SPRAG, "proxy", "--policy", file(`${name}.json`, { default: "allow", ...policy })],
    ...["--store", join(folder, `${name}.db`), "--", process.execPath],
  ];
  const deny = (effect: string, when: string) => [{ name: "no-env", effect, when, action: "deny" }];
  const plain = { pass: ["read_text_file"], rules: deny("mcp.*", 'params.path.endsWith(".env")') };
  const preset = {
    presets: [{ filesystem: { base: work } }],
    rules: deny("file.*", 'target.exists(t, t.endsWith(".env"))'),
  };
  return Promise.all([
    connect("direct", []),
    connect("AgentBrake", [AGENTBRAKE, process.execPath], { AGENT_BRAKE_CONFIG: brake }),
    connect("Sprag, a rule on the argument", sprag("plain", plain)),
    connect("Sprag, filesystem preset", sprag("preset", preset)),
  ]);
}

type Contender = Awaited<ReturnType<typeof connect>>;

/** Calls are interleaved in a turning order, so that a slow moment falls on all alike. The first third warms up. */
async function measure(
  all: readonly Contender[],
  title: string,
  calls: number,
  tool: string,
  args: (index: number) => object,
) {
  const timed = all.map((contender) => ({ ...contender, micros: [] as number[], status: "" }));
  for (let index = -Math.ceil(calls / 2); index < calls; index++) {
    const turn = Math.abs(index) % timed.length;
    for (const [place, contender] of [...timed.slice(turn), ...timed.slice(0, turn)].entries()) {
      const start = performance.now();
      const result = await contender.call(tool, args(index * timed.length + place));
      if (index >= 0) contender.micros.push((performance.now() - start) * 1000);
      if (result.isError) throw new Error(`${contender.name} refused ${tool}: ${JSON.stringify(result)}`);
      contender.status = result._meta?.["sprag/outcome"]?.status ?? "";
    }
  }
  const [direct = Number.NaN, brake = Number.NaN] = timed.map(({ micros }) => median(micros));
  console.log(`\n${`${title}, median of ${calls}`.padEnd(36)}µs a call   µs added   × AgentBrake's`);
  for (const { name, micros, status } of timed) {
    const added = median(micros) - direct;
    const cells = [
      median(micros).toFixed(0).padStart(9),
      added.toFixed(0).padStart(11),
      (added / (brake - direct)).toFixed(2).padStart(17),
    ];
    console.log(`${name.padEnd(36)}${cells.join("")}   ${status}`.trimEnd());
  }
}

mkdirSync(work);
const all = await contenders();
try {
  const [note, secret] = [file("work/note.txt", "x".repeat(1000)), file("work/.env", "secret")];
  for (const { name, call } of all.slice(1))
    if (!(await call("read_text_file", { path: secret })).isError)
      throw new Error(`${name} applies no rule.`);

  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}.`);
  await measure(all, "A passed read", READS, "read_text_file", () => ({ path: note }));
  await measure(all, "A write", WRITES, "write_file", (index) => ({
    path: note,
    content: String(index).padEnd(1000, "x"),
  }));
} finally {
  await Promise.all(all.map(({ close }) => close()));
  rmSync(folder, { recursive: true });
}
