import { didYouMean, SpragError } from "@sprag/core";
import { parseJson } from "./json.js";
import { parseToml } from "./toml.js";
import { type Field, NO_FIELDS, type Tree, type Value } from "./tree.js";

/** Whose form an entry has. Claude's is also that of Cursor, VS Code and most others. */
export type Client = "claude" | "codex" | "opencode" | "zed";

/** One entry of a client's list of servers. */
export interface ServerEntry {
  readonly name: string;
  /** The project that it belongs to, in a file that keeps servers by project. */
  readonly project?: string;
  /** Its name in requests and receipts. Two projects' servers of one name must not share approvals. */
  readonly server: string;
  readonly client: Client;
  readonly fields: ReadonlyMap<string, Field>;
  /** The client does not start it. */
  readonly isOff: boolean;
}

/** The key under which a client keeps a server's environment. */
export const envKeyOf = (client: Client) => (client === "opencode" ? "environment" : "env");

/** Reads TOML if the file's name says so, and otherwise JSON. @throws SpragError `invalid_argument` */
export async function parseConfig(path: string, text: string): Promise<Tree> {
  const isToml = /\.toml$/i.test(path);
  const parse = isToml ? parseToml : parseJson;
  // A space in place of the byte order mark keeps every offset.
  return { text, isToml, root: await parse(path, text.replace(/^\uFEFF/, " ")) };
}

/**
 * A file's servers.
 *
 * @throws SpragError `invalid_argument` for a file with none, or a name in `wanted` that it lacks.
 */
export function findServers(path: string, { root }: Tree, wanted: readonly string[] = []): ServerEntry[] {
  const entries = (client: Client, list: Value | undefined, project?: string) =>
    [...(list?.fields() ?? NO_FIELDS)].map(([name, node]) => ({
      name,
      project,
      client,
      fields: fieldsOf(node),
    }));
  const top = root.fields();
  // OpenCode 1 keeps its servers under `mcp`, and OpenCode 2 under `mcp.servers`, as VS Code's settings do.
  const nested = top.get("mcp")?.fields().get("servers");
  const isNested = nested !== undefined && typeof nested.fields().get("type")?.value !== "string";
  const found = [
    ...entries("claude", top.get("mcpServers")),
    ...entries("claude", top.get("servers")),
    ...[...(top.get("projects")?.fields() ?? NO_FIELDS)].flatMap(([project, node]) =>
      entries("claude", node.fields().get("mcpServers"), project),
    ),
    ...entries("codex", top.get("mcp_servers")),
    ...entries("zed", top.get("context_servers")),
    ...entries("opencode", top.get("mcp")).filter(({ fields }) => !isNested || isOpenCode(fields)),
    ...entries("claude", isNested ? nested : undefined).map((entry) =>
      isOpenCode(entry.fields) ? { ...entry, client: "opencode" as const } : entry,
    ),
  ];
  if (found.length === 0) {
    throw new SpragError(
      "invalid_argument",
      `${path} lists no servers. Name an MCP client's file, with "mcpServers", "servers", "mcp_servers", "context_servers" or "mcp".`,
    );
  }
  const names = found.map(({ name }) => name);
  const unknown = wanted.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    const advice = didYouMean(unknown, names) || ` It has: ${names.join(", ")}.`;
    throw new SpragError("invalid_argument", `${path} has no server "${unknown}".${advice}`);
  }
  return found.map((entry) => {
    const { name, project, fields } = entry;
    const isShared = project !== undefined && names.indexOf(name) !== names.lastIndexOf(name);
    const isOff = fields.get("enabled")?.value === false || fields.get("disabled")?.value === true;
    return { ...entry, isOff, server: isShared ? `${name}@${project}` : name };
  });
}

function isOpenCode(fields: ReadonlyMap<string, Field>): boolean {
  return ["local", "remote"].includes(String(fields.get("type")?.value));
}

/** Earlier versions of Zed nest the program, as `path`, and its `args` and `env` under `command`. */
function fieldsOf(node: Value): ReadonlyMap<string, Field> {
  const fields = node.fields();
  const nested = fields.get("command")?.fields() ?? NO_FIELDS;
  const path = nested.get("path");
  return path ? new Map([...fields, ...nested, ["command", path]]) : fields;
}
