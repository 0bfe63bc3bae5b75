import type { Node, ParseError } from "jsonc-parser";
import { type Field, mistakeAt, type Value } from "./tree.js";

const spanOf = ({ offset, length }: Node) => ({ start: offset, end: offset + length });

/** Comments and trailing commas are allowed. @throws SpragError `invalid_argument` */
export async function parseJson(path: string, text: string): Promise<Value> {
  // Loaded here, because its build breaks under bundlers, and a server that imports sprag/mcp has no use for it.
  const { parseTree, printParseErrorCode } = await import("jsonc-parser");
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (first || !root) {
    const why = first ? ` (${printParseErrorCode(first.error)})` : "";
    throw mistakeAt(path, text, first?.offset ?? 0, `This is not valid JSON${why}.`);
  }

  function fieldsOf(node: Node): Map<string, Field> {
    const fields = new Map<string, Field>();
    for (const { offset, children: [key, value] = [] } of (node.type === "object" && node.children) || []) {
      // Clients differ on which of the two counts, so the one that runs could be the one left unwrapped.
      if (fields.has(key?.value))
        throw mistakeAt(
          path,
          text,
          offset,
          `The key ${JSON.stringify(key?.value)} appears twice. Remove one.`,
        );
      if (key && value)
        fields.set(key.value, {
          ...convert(value),
          keys: [spanOf(key)],
          from: offset,
          beside: (name) => `, "${name}": `,
        });
    }
    return fields;
  }
  const convert = (node: Node): Value => ({
    ...spanOf(node),
    value: node.value,
    items: node.type === "array" ? node.children?.map(convert) : undefined,
    fields: () => fieldsOf(node),
  });
  return convert(root);
}
