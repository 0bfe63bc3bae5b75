import { SpragError } from "@sprag/core";
import type { Node, ParseError } from "jsonc-parser";

/** One entry of a client's list of servers, with its place in the text. */
export interface ServerEntry {
  readonly name: string;
  /** The project that it belongs to, in a file that keeps servers by project. */
  readonly project?: string;
  /** Its name in requests and receipts. Two projects' servers of one name must not share approvals. */
  readonly server: string;
  readonly node: Node;
  readonly fields: ReadonlyMap<string, Node>;
}

/**
 * The servers under `mcpServers`, `servers` and `projects.*.mcpServers`. Comments and trailing commas are allowed.
 * A mistake is named by its place and never quoted, because the file may hold keys.
 *
 * @throws SpragError `invalid_argument`
 */
export async function findServers(path: string, text: string): Promise<ServerEntry[]> {
  // Loaded here, because its build breaks under bundlers, and a server that imports sprag/mcp has no use for it.
  const { parseTree, printParseErrorCode } = await import("jsonc-parser");

  function mistake(offset: number, problem: string): SpragError {
    const lines = text.slice(0, offset).split(/\r\n?|\n/);
    const place = `${path}:${lines.length}:${(lines.at(-1) ?? "").length + 1}`;
    return new SpragError("invalid_argument", `${place}: ${problem}`);
  }

  function fieldsOf(node: Node | undefined): Map<string, Node> {
    const fields = new Map<string, Node>();
    for (const { offset, children: [key, value] = [] } of (node?.type === "object" && node.children) || []) {
      // Clients differ on which of the two counts, so the one that runs could be the one left unwrapped.
      if (fields.has(key?.value))
        throw mistake(offset, `The key ${JSON.stringify(key?.value)} appears twice. Remove one.`);
      if (value) fields.set(key?.value, value);
    }
    return fields;
  }

  const errors: ParseError[] = [];
  // A space in place of the byte order mark keeps every offset.
  const root = parseTree(text.replace(/^\uFEFF/, " "), errors, { allowTrailingComma: true });
  const [first] = errors;
  if (first) throw mistake(first.offset, `This is not valid JSON (${printParseErrorCode(first.error)}).`);

  const entries = (list: Node | undefined, project?: string) =>
    [...fieldsOf(list)].map(([name, node]) => ({ name, project, node, fields: fieldsOf(node) }));
  const top = fieldsOf(root);
  const servers = [
    ...entries(top.get("mcpServers")),
    ...entries(top.get("servers")),
    ...[...fieldsOf(top.get("projects"))].flatMap(([project, node]) =>
      entries(fieldsOf(node).get("mcpServers"), project),
    ),
  ];
  const isShared = (name: string) => servers.filter((other) => other.name === name).length > 1;
  if (servers.length > 0)
    return servers.map((entry) => {
      const { name, project } = entry;
      return { ...entry, server: project !== undefined && isShared(name) ? `${name}@${project}` : name };
    });
  throw new SpragError(
    "invalid_argument",
    `${path} lists no servers. Name an MCP client's file, with an object "mcpServers" or "servers".`,
  );
}
