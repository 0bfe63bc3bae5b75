// From revision 2026-07-28 on, an HTTP request repeats parts of its body in headers, for gateways to route by.
import type { IncomingHttpHeaders } from "node:http";
import { isObject } from "@sprag/core";
import { type Fields, type Message, revisionOf } from "./message.js";

/** The param that the `Mcp-Name` header repeats, by method. */
const NAMED_BY = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
  ["tasks/get", "taskId"],
  ["tasks/update", "taskId"],
  ["tasks/cancel", "taskId"],
]);

const ENCODED = /^=\?base64\?(.*)\?=$/;

/** The headers that every request of its kind has. */
export function mirroredHeaders(message: Message): Record<string, string> {
  const revision = revisionOf(message);
  if (revision === undefined || message.method === undefined) return {};
  const name = message.params?.[NAMED_BY.get(message.method) ?? ""];
  return {
    "mcp-protocol-version": headerValue(revision),
    "mcp-method": headerValue(message.method),
    ...(typeof name === "string" && { "mcp-name": headerValue(name) }),
  };
}

/** Tools' input schemas, from the lists that have passed by. They mark the arguments that are repeated too. */
export class InputSchemas {
  readonly #byTool = new Map<unknown, unknown>();

  note({ method }: Message, result: Fields | undefined): void {
    for (const tool of method === "tools/list" && Array.isArray(result?.tools) ? result.tools : [])
      if (isObject(tool)) this.#byTool.set(tool.name, tool.inputSchema);
  }

  headersFor(message: Message): Record<string, string> {
    const { method, params } = message;
    if (method !== "tools/call" || !revisionOf(message)) return {};
    return Object.fromEntries(paramHeaders(this.#byTool.get(params?.name), params?.arguments));
  }
}

/** The first of the expected headers that is missing, or that says something else. */
export function wrongHeader(
  expected: Record<string, string>,
  given: IncomingHttpHeaders,
): string | undefined {
  return Object.entries(expected).find(([name, value]) => {
    const header = given[name];
    // A client may encode a value that needs no encoding.
    return typeof header !== "string" || (header !== value && decoded(header) !== decoded(value));
  })?.[0];
}

function paramHeaders(schema: unknown, value: unknown): [name: string, value: string][] {
  if (!isObject(schema) || value === undefined || value === null) return [];
  if (!isObject(value)) {
    const name = schema["x-mcp-header"];
    return typeof name === "string" ? [[`mcp-param-${name.toLowerCase()}`, headerValue(String(value))]] : [];
  }
  const properties = isObject(schema.properties) ? Object.entries(schema.properties) : [];
  return properties.flatMap(([key, property]) => paramHeaders(property, value[key]));
}

function headerValue(text: string): string {
  return /^[\t -~]+$/.test(text) && text === text.trim() && !ENCODED.test(text) ? text : encoded(text);
}

const encoded = (text: string) => `=?base64?${Buffer.from(text).toString("base64")}?=`;

/** Node reads any text as Base64, so an encoding is taken only if it is the one that Node would write. */
function decoded(header: string): string | undefined {
  const base64 = ENCODED.exec(header)?.[1];
  if (base64 === undefined) return header;
  const text = Buffer.from(base64, "base64").toString();
  return encoded(text) === header ? text : undefined;
}
