// Runs a real coding agent from its npm package, where it can reach nothing but a scripted model: in a network
// namespace that has only loopback, with an empty environment and a scratch home.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export interface ToolCall {
  readonly name: string;
  readonly args: object;
  /** The MCP server that has the tool. */
  readonly server?: string;
}

/**
 * The model. It yields a command for the agent's shell, or a call of any tool, and is given what the agent then told it.
 * What it returns is its last message. The commands really run, so keep them harmless and inside the scratch folder.
 */
export type Script = () => AsyncGenerator<string | ToolCall, string | undefined, string>;

/** What the model says next. */
export type Turn = { readonly id: string } & ({ readonly call: ToolCall } | { readonly text: string });

/** What differs between agents: their settings, their command line and their model's protocol. */
export interface Agent {
  /** Writes the settings that point it at the model, and gives its variables and its arguments to Node. */
  prepare(home: string, modelUrl: string, prompt: string): { env: Record<string, string>; args: string[] };
  shell(command: string): ToolCall;
  /** The last tool result in a request. It is undefined for a request outside the conversation, such as for a title. */
  toldIn(request: Record<string, unknown>): string | undefined;
  /** The server-sent events of one reply. */
  stream(turn: Turn): Record<string, unknown>[];
}

const PORT = "8642";
export const MODEL_URL = `http://127.0.0.1:${PORT}`;
const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

export const INSTALL_AGENTS = "npm ci --prefix test/agents --ignore-scripts";
export const agentsAreInstalled = (): boolean => existsSync(here("node_modules"));
export const installed = (path: string): string => here(`node_modules/${path}`);

export interface AgentOptions {
  /** A scratch folder with a short path. The agent's `home`, its `tmp` and the model's socket are made in it. */
  readonly folder: string;
  readonly script: Script;
  readonly prompt?: string;
}

/** Starts the model on a Unix socket, and gives what stops it. That throws what the script threw. */
export async function scriptModel(
  agent: Agent,
  socket: string,
  script: Script,
): Promise<() => Promise<void>> {
  const steps = script();
  const failures: unknown[] = [];
  let count = 0;

  async function nextTurn(told: string | undefined): Promise<Turn> {
    const id = `call_${++count}`;
    if (told === undefined) return { id, text: "Done." };
    const { done, value } = await steps.next(told).catch((error) => {
      failures.push(error);
      return { done: true, value: "The script has failed." } as const;
    });
    if (done) return { id, text: value ?? "Done." };
    return { id, call: typeof value === "string" ? agent.shell(value) : value };
  }

  const model = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(404).end();
    const turn = await nextTurn(agent.toldIn(Object(await json(request))));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of agent.stream(turn))
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await once(model.listen(socket), "listening");
  return async () => {
    model.closeAllConnections();
    await once(model.close(), "close");
    if (failures.length > 0) throw failures[0];
  };
}

/** The command line that runs Node with `args` in a network namespace, where `MODEL_URL` leads to the socket. */
export function withModel(socket: string, args: readonly string[]): string[] {
  return [process.execPath, here("inside.mjs"), PORT, socket, process.execPath, ...args];
}

/**
 * Starts the model, and gives the command line that runs the agent against it, in whatever folder it is started from.
 * `close` stops the model, and throws what the script threw.
 */
export async function scriptAgent(agent: Agent, { folder, script, prompt = "Go on." }: AgentOptions) {
  const [home, tmp, socket] = [join(folder, "home"), join(folder, "tmp"), join(folder, "model.sock")];
  for (const made of [home, tmp]) mkdirSync(made, { recursive: true });
  const close = await scriptModel(agent, socket, script);
  const { env, args } = agent.prepare(home, MODEL_URL, prompt);
  const PATH = `${dirname(process.execPath)}:/usr/bin:/bin:/usr/sbin`;
  const variables = Object.entries({ ...env, HOME: home, TMPDIR: tmp, PATH }).map((pair) => pair.join("="));
  const sealed = ["unshare", "--net", "--map-root-user", "env", "-i", ...variables];
  return { command: [...sealed, ...withModel(socket, args)], close };
}

/** Runs the agent in `cwd` until its script has ended, and gives what it printed. */
export async function runAgent(agent: Agent, options: AgentOptions & { readonly cwd: string }) {
  const { command, close } = await scriptAgent(agent, options);
  const running = promisify(execFile)(String(command[0]), command.slice(1), { cwd: options.cwd });
  // An agent waits for more of its prompt while its input is open.
  running.child.stdin?.end();
  return running.finally(close);
}
