import type { AST } from "toml-eslint-parser";
import { type Field, mistakeAt, NO_FIELDS, type Value } from "./tree.js";

type Table = Map<string, Field>;
type KeyPart = AST.TOMLBare | AST.TOMLQuoted;

const spanOf = ({ range: [start, end] }: AST.TOMLNode) => ({ start, end });
const nameOf = (part: KeyPart) => (part.type === "TOMLBare" ? part.name : part.value);

/** Headers, dotted keys and inline tables all become fields. @throws SpragError `invalid_argument` */
export async function parseToml(path: string, text: string): Promise<Value> {
  const { parseTOML, ParseError } = await import("toml-eslint-parser");
  let program: AST.TOMLProgram;
  try {
    program = parseTOML(text, { tomlVersion: "1.1" });
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    throw mistakeAt(path, text, error.index, `This is not valid TOML (${error.message}).`);
  }
  const lineEnd = text.includes("\r\n") ? "\r\n" : "\n";

  function tableAt(above: Table, parts: readonly KeyPart[]): Table {
    return parts.reduce((table, part) => {
      const known = table.get(nameOf(part));
      const [made, key] = [new Map<string, Field>(), spanOf(part)];
      known?.keys.push(key);
      if (known) return known.fields() as Table;
      table.set(nameOf(part), { ...key, keys: [key], from: key.start, fields: () => made, beside: () => "" });
      return made;
    }, above);
  }

  function add(table: Table, { key: { keys }, value, parent, range: [from] }: AST.TOMLKeyValue): void {
    const last = keys.at(-1) as KeyPart;
    const indent = text.slice(text.lastIndexOf("\n", from) + 1, from);
    const gap = parent.type === "TOMLInlineTable" ? ", " : lineEnd + indent;
    // With no spaces around the sign, an undo can tell a key that was added from the user's own.
    const beside = (name: string) => `${gap}${text.slice(from, last.range[0])}${name}=`;
    tableAt(table, keys.slice(0, -1)).set(nameOf(last), {
      ...convert(value),
      keys: [spanOf(last)],
      from,
      beside,
    });
  }

  function convert(node: AST.TOMLContentNode): Value {
    if (node.type === "TOMLValue") return { ...spanOf(node), value: node.value, fields: () => NO_FIELDS };
    if (node.type === "TOMLArray")
      return { ...spanOf(node), items: node.elements.map(convert), fields: () => NO_FIELDS };
    const table: Table = new Map();
    for (const pair of node.body) add(table, pair);
    return { ...spanOf(node), fields: () => table };
  }

  const root: Table = new Map();
  for (const node of program.body[0].body) {
    if (node.type === "TOMLKeyValue") add(root, node);
    // No client keeps its servers in an array of tables.
    else if (node.resolvedKey.every((part) => typeof part === "string")) {
      const table = tableAt(root, node.key.keys);
      for (const pair of node.body) add(table, pair);
    }
  }
  return { ...spanOf(program), fields: () => root };
}
