import { basename, dirname, resolve } from "node:path";
import { headersKeyOf, URL_KEYS } from "./by-url.js";
import { commandLineOf, headerVariablesOf, proxyOption } from "./command-line.js";
import { envKeyOf, type ServerEntry } from "./servers.js";
import { NO_FIELDS, stringOf } from "./tree.js";

type Strings = Readonly<Record<string, string>>;

/** How to reach a server itself, past any proxy that is in front of it. */
export type Address =
  | { readonly words: readonly string[]; readonly env: Strings; readonly cwd: string }
  | { readonly url: string; readonly headers: Strings };

/** `${NAME}`, `${NAME:-fallback}` and `${env:NAME}` in Claude's form, and `{env:NAME}` in OpenCode's. */
const VARIABLES = { claude: /\$\{(?:env:)?([^}]+?)(?::-([^}]*))?\}/g, opencode: /\{env:([^}]+)\}()/g };

/** @throws Error where the entry has no address, or needs a value that only its client has. */
export function addressOf(path: string, entry: ServerEntry): Address {
  const { fields, client, project } = entry;
  // A project's file is at its top, or in a folder such as `.vscode` there. Any other is for the current folder.
  const above = dirname(resolve(path));
  const isInProject = [".mcp.json", "opencode.json", "opencode.jsonc"].includes(basename(path));
  const folder =
    project ?? (isInProject ? above : basename(above) === ".vscode" ? dirname(above) : process.cwd());

  function expand(text: string): string {
    if (client !== "claude" && client !== "opencode") return text;
    return text.replace(VARIABLES[client], (_, name: string, fallback?: string) => {
      const value = (name === "workspaceFolder" ? folder : process.env[name]) ?? fallback;
      if (value === undefined) throw new Error(`It needs the variable ${name}, which is not set here.`);
      return value;
    });
  }
  const stringsAt = (key: string): Strings =>
    Object.fromEntries(
      [...(fields.get(key)?.fields() ?? NO_FIELDS)].map(([name, { value }]) => [name, expand(String(value))]),
    );
  const bearer = (token?: string): Strings => (token ? { authorization: `Bearer ${token}` } : {});

  const url = URL_KEYS.map((key) => stringOf(fields.get(key))).find(Boolean);
  if (url) {
    const token = process.env[stringOf(fields.get("bearer_token_env_var")) ?? ""];
    return { url: expand(url), headers: { ...stringsAt(headersKeyOf(client)), ...bearer(token) } };
  }
  const line = commandLineOf(entry);
  if (typeof line === "string") throw new Error(`It cannot be started: ${line}.`);
  const env = stringsAt(envKeyOf(client));
  const words = line.words.slice(line.proxy?.own ?? 0).map(expand);
  if (!line.proxy?.isRemote)
    return { words, env, cwd: resolve(folder, expand(stringOf(fields.get("cwd")) ?? ".")) };
  const setting = (name: string) => env[name] ?? process.env[name];
  const variable = proxyOption(line, "--token-env");
  const token = variable === undefined ? env.SPRAG_SERVER_TOKEN : setting(variable);
  const headers = Object.fromEntries(
    headerVariablesOf(line).map(([name, key]) => [name, setting(key) ?? ""]),
  );
  const target = setting(proxyOption(line, "--url-env") ?? "") ?? expand(proxyOption(line, "--url") ?? "");
  return { url: target, headers: { ...headers, ...bearer(token) } };
}

/** The name that a policy knows a server by: the one that its proxy is given, or else the one that it would be. */
export function policyNameOf(entry: ServerEntry): string {
  const line = commandLineOf(entry);
  return (typeof line === "string" ? undefined : proxyOption(line, "--server")) ?? entry.server;
}
