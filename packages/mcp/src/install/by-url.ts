import { type CommandLine, headerVariablesOf, proxyOption } from "./command-line.js";
import {
  addBeside,
  type Edit,
  hasBraces,
  quoted,
  remove,
  rename,
  replace,
  wasAdded,
  written,
} from "./edits.js";
import { type Client, envKeyOf, type ServerEntry } from "./servers.js";
import { type Field, NO_FIELDS, stringOf, type Tree, type Value } from "./tree.js";

export const URL_KEYS = ["url", "serverUrl", "httpUrl"];
const TOKEN = "SPRAG_SERVER_TOKEN";
const URL_VARIABLE = "SPRAG_SERVER_URL";

/** A URL with no room for a key. Services put theirs in the user's name, the query or the path. */
const PLAIN_URL = /^https?:\/\/[\w.:[\]-]+(\/(mcp|api|v\d{1,2})?)*$/;

/** Keys that mean the same for a command as for a URL. Any other might be part of how the client signs in. */
const PORTABLE = `url type name description enabled disabled required timeout alwaysAllow autoApprove tools
  enabled_tools disabled_tools omit_tools_from default_tools_approval_mode supports_parallel_tool_calls
  startup_readiness startup_timeout_sec startup_timeout_ms tool_timeout_sec tool_input_schema_max_bytes`.split(
  /\s+/,
);

export const headersKeyOf = (client: Client) => (client === "codex" ? "http_headers" : "headers");
const typesOf = (client: Client) =>
  client === "opencode" ? { byUrl: "remote", byCommand: "local" } : { byUrl: "http", byCommand: "stdio" };

/** Why the proxy could not reach an entry's URL as its client does, if it could not. */
function obstacleIn({ fields, client }: ServerEntry): string | undefined {
  const [url, type] = [stringOf(fields.get("url")), fields.get("type")];
  const { byUrl } = typesOf(client);
  const byHand = "Set up sprag proxy --url for it by hand";
  if (!url) return `its URL is not a string under "url". ${byHand}`;
  if (type ? type.value === "sse" : /\/sse\/?(\?|$)/.test(url))
    return "its URL speaks the older SSE transport. Give it the server's Streamable HTTP URL";
  if (type && type.value !== byUrl) return `its URL has a "type" other than "${byUrl}". ${byHand}`;
  const known = [...PORTABLE, headersKeyOf(client), "bearer_token_env_var"];
  // A setting that is turned off, such as `oauth: false`, asks nothing of the proxy.
  const [other] = [...fields].find(([key, { value }]) => !known.includes(key) && value !== false) ?? [];
  if (other !== undefined)
    return `its "${other}" cannot be carried over. The proxy sends a token and headers, and has no OAuth. ${byHand}`;
  const headers = [...(fields.get(headersKeyOf(client))?.fields() ?? NO_FIELDS)];
  const names = headers.map(([name]) => name.toLowerCase());
  const variable = fields.get("bearer_token_env_var");
  if (variable && !stringOf(variable)) return 'its "bearer_token_env_var" names no variable. Remove it';
  if (variable) names.push("authorization");
  if (new Set(names).size < names.length) return "it sets one header twice. Remove one";
  if (headers.some(([name, header]) => !/^[\w.-]+$/.test(name) || stringOf(header) === undefined))
    return "each of its headers needs a plain name, and a string as its value";
  return undefined;
}

/**
 * Makes the entry of a server that is reached by URL start the proxy, or says why it cannot. `head` is the proxy's
 * line up to its headers. Other users can see that line, so the headers move to the environment, and so does a URL that
 * may hold a key.
 */
export function wrapUrl(
  tree: Tree,
  entry: ServerEntry,
  head: readonly string[],
): { words: string[]; edits: Edit[] } | string {
  const obstacle = obstacleIn(entry);
  if (obstacle) return obstacle;
  const { fields, client } = entry;
  const [url, type] = [fields.get("url") as Field, fields.get("type")];
  const [headers, variable] = [fields.get(headersKeyOf(client)), fields.get("bearer_token_env_var")];
  const words = [...head];
  const edits = rename(tree, url, "command");
  let tokenSource = stringOf(variable);

  for (const [index, [name, header]] of [...(headers?.fields() ?? NO_FIELDS)].entries()) {
    const token = name.toLowerCase() === "authorization" && /^Bearer (.+)$/is.exec(String(header.value))?.[1];
    const key = token ? TOKEN : `SPRAG_HEADER_${index + 1}`;
    edits.push(...rename(tree, header, key));
    if (token) {
      tokenSource = key;
      edits.push(replace(header, quoted(token)));
    } else words.push("--header-env", `${name}=${key}`);
  }
  // Without --no-token-env, a token that the client's own environment has for one server would go to every other.
  words.push(...(tokenSource ? ["--token-env", tokenSource] : ["--no-token-env"]));
  const isPlain = PLAIN_URL.test(String(url.value));
  words.push(isPlain ? "--url" : "--url-env");

  const [program, ...args] = [...words.map(quoted), isPlain ? written(tree, url) : quoted(URL_VARIABLE)];
  if (client === "opencode") edits.push(replace(url, `[${[program, ...args].join(", ")}]`));
  else edits.push(replace(url, program as string), addBeside(url, "args", `[${args.join(", ")}]`));
  if (!isPlain) {
    const edit = addUrlVariable(tree, client, url, headers);
    if (!edit) return `its "${headersKeyOf(client)}" has no header. Remove it`;
    edits.push(edit);
  }
  if (type) edits.push(replace(type, quoted(typesOf(client).byCommand)));
  if (headers) edits.push(...rename(tree, headers, envKeyOf(client)));
  // Codex passes on only the variables that are listed.
  if (variable)
    edits.push(...rename(tree, variable, "env_vars"), replace(variable, `[${written(tree, variable)}]`));
  return { words, edits };
}

/** Adds the URL to the environment that `headers` becomes, or to a new one. */
function addUrlVariable(tree: Tree, client: Client, url: Field, headers?: Field): Edit | undefined {
  const value = written(tree, url);
  const table = tree.isToml ? `{ ${URL_VARIABLE} = ${value} }` : `{ "${URL_VARIABLE}": ${value} }`;
  if (!headers) return addBeside(url, envKeyOf(client), table);
  const last = [...headers.fields().values()].at(-1);
  if (!last) return hasBraces(tree, headers) ? replace(headers, table) : undefined;
  // A dotted key repeats the name of its table, which is about to change.
  const key = last.beside(URL_VARIABLE).replace(/["']?http_headers["']?(?=\s*\.\s*\w+=$)/, envKeyOf(client));
  return replace({ start: last.end, end: last.end }, key + value);
}

/** The reverse of `wrapUrl`, or why it cannot be made. */
export function unwrapUrl(
  tree: Tree,
  { fields, client }: ServerEntry,
  line: CommandLine,
  lastWord: Value,
): Edit[] | string {
  const [type, env, variables] = [fields.get("type"), fields.get(envKeyOf(client)), fields.get("env_vars")];
  const [variable, ...more] = variables?.items ?? [];
  const tokenSource = proxyOption(line, "--token-env");
  const headerOf = new Map(headerVariablesOf(line).map(([name, key]) => [key, name]));
  if (tokenSource) headerOf.set(tokenSource, "Authorization");
  const urlVariable = proxyOption(line, "--url-env");
  const urlSetting = urlVariable === undefined ? undefined : env?.fields().get(urlVariable);
  if (urlVariable !== undefined && !urlSetting)
    return `its environment has no ${urlVariable}. Put its URL there`;
  const settings = [...(env?.fields() ?? NO_FIELDS)].filter(([key]) => key !== urlVariable);
  // What has been added for the proxy since, such as its secret key, must never become a header.
  if (
    settings.some(([key]) => !headerOf.has(key)) ||
    more.length > 0 ||
    (variables && stringOf(variable) !== tokenSource)
  )
    return "its environment has more than its headers, and an entry with a URL has none. Remove the rest";

  const { program, list } = line as CommandLine & { list: Field };
  const url = written(tree, urlSetting ?? lastWord);
  const edits = [...rename(tree, program ?? list, "url"), replace(program ?? list, url)];
  const isEnvSpare = env && urlSetting && settings.length === 0 && hasBraces(tree, env);
  // What `wrapUrl` added goes with the space that it brought. A client may have written the rest anew.
  const moved: Field[] = [];
  function takeOut(field: Field, name: string, anchor: Field | undefined): void {
    if (anchor && wasAdded(tree, anchor, name, field))
      edits.push(replace({ start: anchor.end, end: field.end }, ""));
    else moved.push(field);
  }
  if (program) takeOut(list, "args", program);
  if (isEnvSpare) takeOut(env, envKeyOf(client), list);
  else if (urlSetting) takeOut(urlSetting, URL_VARIABLE, settings.at(-1)?.[1]);
  edits.push(...remove(tree, moved));
  if (type) edits.push(replace(type, quoted(typesOf(client).byUrl)));
  if (env && !isEnvSpare) {
    const keys = env.keys.filter(
      ({ start }) => !urlSetting || start < urlSetting.from || start > urlSetting.end,
    );
    edits.push(...rename(tree, { ...env, keys }, headersKeyOf(client)));
  }
  for (const [key, setting] of settings) {
    edits.push(...rename(tree, setting, headerOf.get(key) as string));
    if (key === tokenSource) edits.push(replace(setting, quoted(`Bearer ${setting.value}`)));
  }
  if (variables && variable)
    edits.push(
      ...rename(tree, variables, "bearer_token_env_var"),
      replace(variables, written(tree, variable)),
    );
  return edits;
}
