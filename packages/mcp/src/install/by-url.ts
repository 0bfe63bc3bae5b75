import { type CommandLine, proxyOption } from "./command-line.js";
import { addBeside, type Edit, quoted, remove, rename, replace, wasAdded, written } from "./edits.js";
import { type Client, envKeyOf, type ServerEntry } from "./servers.js";
import { type Field, NO_FIELDS, stringOf, type Tree, type Value } from "./tree.js";

export const URL_KEYS = ["url", "serverUrl", "httpUrl"];
const TOKEN = "SPRAG_SERVER_TOKEN";

/** Keys that mean the same for a command as for a URL. Any other might be part of how the client signs in. */
const PORTABLE = [
  ...[
    "url",
    "type",
    "description",
    "enabled",
    "disabled",
    "required",
    "timeout",
    "alwaysAllow",
    "autoApprove",
  ],
  ...[
    "startup_timeout_sec",
    "startup_timeout_ms",
    "tool_timeout_sec",
    "enabled_tools",
    "disabled_tools",
    "tools",
  ],
];

export const headersKeyOf = (client: Client) => (client === "codex" ? "http_headers" : "headers");
const typesOf = (client: Client) =>
  client === "opencode" ? { byUrl: "remote", byCommand: "local" } : { byUrl: "http", byCommand: "stdio" };

/**
 * Makes the entry of a server that is reached by URL start the proxy, or says why it cannot. `head` is the proxy's
 * line up to its token. A bearer token moves to the environment, and never into the line, which other users can see.
 */
export function wrapUrl(
  tree: Tree,
  { fields, client }: ServerEntry,
  head: readonly string[],
): { words: string[]; edits: Edit[] } | string {
  const [url, type, headers] = [fields.get("url"), fields.get("type"), fields.get(headersKeyOf(client))];
  const variable = fields.get("bearer_token_env_var");
  const { byUrl, byCommand } = typesOf(client);
  if (!url || !stringOf(url))
    return `its URL is not a string under "url". Set up sprag proxy --url for it by hand`;
  if (type ? type.value === "sse" : /\/sse\/?(\?|$)/.test(String(url.value)))
    return "its URL speaks the older SSE transport. Give it the server's Streamable HTTP URL";
  if (type && type.value !== byUrl)
    return `its URL has a "type" other than "${byUrl}". Set up sprag proxy --url for it by hand`;
  const known = [...PORTABLE, headersKeyOf(client), "bearer_token_env_var"];
  const other = [...fields.keys()].find((key) => !known.includes(key));
  if (other !== undefined)
    return `the proxy cannot reach its URL with "${other}". It sends a bearer token, and has no OAuth`;
  const [[name, header] = [], ...more] = headers?.fields() ?? NO_FIELDS;
  const token =
    name?.toLowerCase() === "authorization" ? /^Bearer (.+)$/is.exec(stringOf(header) ?? "")?.[1] : undefined;
  if (more.length > 0 || (header && (!token || variable)))
    return "its URL needs a header other than Authorization: Bearer, which is the only one that the proxy sends";

  // Without --no-token-env, a token that the client's own environment has for one server would go to every other.
  const source = stringOf(variable) ?? (token && TOKEN);
  const words = [...head, ...(source ? ["--token-env", source] : ["--no-token-env"]), "--url"];
  const [program, ...args] = [...words.map(quoted), written(tree, url)];
  const edits = [rename(tree, url, "command")];
  if (client === "opencode") edits.push(replace(url, `[${[program, ...args].join(", ")}]`));
  else edits.push(replace(url, program as string), addBeside(url, "args", `[${args.join(", ")}]`));
  if (type) edits.push(replace(type, quoted(byCommand)));
  if (headers) edits.push(rename(tree, headers, envKeyOf(client)));
  if (header && token) edits.push(rename(tree, header, TOKEN), replace(header, quoted(token)));
  // Codex passes on only the variables that are listed.
  if (variable)
    edits.push(rename(tree, variable, "env_vars"), replace(variable, `[${written(tree, variable)}]`));
  return { words, edits };
}

/** The reverse of `wrapUrl`, or why it cannot be made. */
export function unwrapUrl(
  tree: Tree,
  { fields, client }: ServerEntry,
  line: CommandLine,
  url: Value,
): Edit[] | string {
  const [type, env, variables] = [fields.get("type"), fields.get(envKeyOf(client)), fields.get("env_vars")];
  const token = env?.fields().get(TOKEN);
  const [variable, ...more] = variables?.items ?? [];
  const source = proxyOption(line, "--token-env");
  // What has been added for the proxy since, such as its secret key, must never become a header.
  if (
    (env?.fields().size ?? 0) > (token ? 1 : 0) ||
    more.length > 0 ||
    (variables && stringOf(variable) !== source)
  )
    return "its environment has more than its token, and an entry with a URL has none. Remove the rest";

  const { program, list } = line as CommandLine & { list: Field };
  const edits = [rename(tree, program ?? list, "url"), replace(program ?? list, written(tree, url))];
  if (program && wasAdded(tree, program, "args", list))
    edits.push(replace({ start: program.end, end: list.end }, ""));
  else if (program) edits.push(remove(tree, list));
  if (type) edits.push(replace(type, quoted(typesOf(client).byUrl)));
  if (env) edits.push(rename(tree, env, headersKeyOf(client)));
  if (token)
    edits.push(rename(tree, token, "Authorization"), replace(token, quoted(`Bearer ${token.value}`)));
  if (variables && variable)
    edits.push(rename(tree, variables, "bearer_token_env_var"), replace(variables, written(tree, variable)));
  return edits;
}
