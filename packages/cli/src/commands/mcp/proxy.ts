import { once } from "node:events";
import { A_NAME, listOf, SpragError } from "@sprag/core";
import { type Command, InvalidArgumentError, Option } from "commander";
import { readPrivateKey } from "../../input/key-files.js";
import { type HostStoreOptions, storeOf, withHostStore } from "../../input/store-file.js";
import { examples } from "../../output/layout.js";
import { warn } from "../../output/terminal.js";

interface ProxyOptions extends HostStoreOptions {
  readonly policy: string;
  readonly scope: string;
  readonly mission: string;
  readonly actor?: string;
  readonly server?: string;
  readonly ask?: "host";
  readonly wait: number;
  readonly url?: URL;
  readonly urlEnv?: URL;
  readonly tokenEnv: string | false;
  readonly headerEnv?: Readonly<Record<string, string>>;
  readonly listen?: { readonly host: string; readonly port: number };
  readonly allowHost?: readonly string[];
  readonly signingKey?: string;
}

const ENVIRONMENT = `
Environment:
  SPRAG_PROXY_TOKEN   the bearer token that HTTP clients must send; needed off loopback
  SPRAG_SERVER_TOKEN  the bearer token to send to --url
  SPRAG_SECRET_KEY    the key for effects with secret params`;

export function addProxyCommand(program: Command): void {
  const command = program
    .command("proxy")
    .summary("govern an MCP server as it is")
    .description("Stand between an MCP client and a server, and put every tool call through the firewall.")
    .argument("[command...]", "after --, the command that starts the server")
    .requiredOption("--policy <file>", "the policy file");
  withHostStore(command)
    .addOption(new Option("--scope <name>", "the tenant").env("SPRAG_SCOPE").default("default"))
    .option("--mission <name>", "the piece of work in which denials hold", parseName, "default")
    .option("--server <name>", "the server's name, in requests, receipts and the policy's keys", parseName)
    .option("--actor <name>", "who is calling, for rules and receipts", parseName)
    .option(
      "--wait <seconds>",
      "how long a call waits for an owner before it returns pending",
      parseSeconds,
      0,
    )
    .addOption(
      new Option(
        "--ask <who>",
        "ask the client's own user in place of an owner, where a rule only asks",
      ).choices(["host"]),
    )
    .option("--url <url>", "a Streamable HTTP server, in place of a command", parseUrl)
    .addOption(
      new Option("--url-env <name>", "the variable that holds --url, for a URL with a key in it")
        .argParser((name) => parseUrl(variable(name)))
        .conflicts("url"),
    )
    .option("--token-env <name>", "the variable that holds the bearer token for --url", "SPRAG_SERVER_TOKEN")
    .option("--no-token-env", "send no token to --url")
    .option("--header-env <header=name>", "send --url this header, with this variable's value", parseHeader)
    .option("--listen <[host:]port>", "serve Streamable HTTP, in place of stdio", parseAddress)
    .option("--allow-host <name...>", "other names by which HTTP clients address the proxy")
    .option("--signing-key <file>", "a private JWK; PostgreSQL needs one")
    .addHelpText("after", ENVIRONMENT)
    .addHelpText(
      "after",
      examples(
        "proxy --policy sprag.yaml --store .sprag/sprag.db -- npx @modelcontextprotocol/server-filesystem work",
        "proxy --policy sprag.yaml --store .sprag/sprag.db --listen 8080 --url http://127.0.0.1:3000/mcp",
      ),
    )
    .action(proxy);
}

async function proxy([command, ...args]: readonly string[], options: ProxyOptions): Promise<void> {
  const { policy, storeFile, scope, mission, actor, ask, listen, signingKey, headerEnv: headers } = options;
  const url = options.url ?? options.urlEnv;
  const token = options.tokenEnv ? process.env[options.tokenEnv] : undefined;
  const { Gate, childServer, remoteServer, serveHttp, serveStreams } = await import("@sprag/mcp");
  const connect = url ? remoteServer(url, token, headers) : command && childServer(command, args);
  if (!connect || (url && command))
    throw new SpragError(
      "invalid_argument",
      "Name one server: its command after --, or its address with --url.",
    );

  const log = (line: string) => warn(`sprag: ${line}`);
  const gate = await Gate.open({
    policy,
    store: storeOf(options),
    server: options.server ?? (url ? { url, token, headers } : [command as string, ...args]),
    ask,
    context: { scope, mission, actor },
    signingKey: signingKey === undefined ? undefined : await readPrivateKey(signingKey),
    secretKey: process.env.SPRAG_SECRET_KEY,
    keepOut: [...listOf(signingKey), ...listOf(storeFile)],
    log,
  });
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => stop.abort());
  const { signal } = stop;
  const relay = { gate, connect, waitMs: Math.round(options.wait * 1000), log };
  try {
    if (!listen) {
      process.exitCode = await serveStreams(relay, { input: process.stdin, output: process.stdout, signal });
      return;
    }
    const listener = await serveHttp(relay, {
      ...listen,
      token: process.env.SPRAG_PROXY_TOKEN,
      allowedHosts: options.allowHost,
    });
    log(`Listening on ${listener.url}`);
    if (!signal.aborted) await once(signal, "abort");
    await listener.close();
  } finally {
    await gate.close();
  }
}

function parseHeader(text: string, earlier?: Readonly<Record<string, string>>): Record<string, string> {
  const [, header, name] = /^([\w.-]+)=(\w+)$/.exec(text) ?? [];
  if (!header || !name)
    throw new InvalidArgumentError("Give a header and a variable, as in X-Api-Key=API_KEY.");
  return { ...earlier, [header.toLowerCase()]: variable(name) };
}

function variable(name: string): string {
  const value = process.env[name];
  if (value === undefined) throw new InvalidArgumentError(`Set the variable ${name}.`);
  return value;
}

function parseName(text: string): string {
  const [description, isName] = A_NAME;
  if (!isName(text)) throw new InvalidArgumentError(`Give a name: ${description}.`);
  return text;
}

function parseSeconds(text: string): number {
  if (!/^\d{1,6}(?:\.\d+)?$/.test(text)) throw new InvalidArgumentError("Give a number of seconds.");
  return Number(text);
}

function parseUrl(text: string): URL {
  if (!/^https?:\/\//.test(text) || !URL.canParse(text))
    throw new InvalidArgumentError("Give an http or https URL.");
  return new URL(text);
}

function parseAddress(text: string): ProxyOptions["listen"] {
  const [, bracketed, bare, port] = /^(?:(?:\[(.+)\]|([^:]+)):)?(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535)
    throw new InvalidArgumentError("Give a port, or host:port.");
  return { host: bracketed ?? bare ?? "127.0.0.1", port: Number(port) };
}
