import { isObject } from "@sprag/core";
import { type Message, revisionOf } from "./message.js";

/** The param that the `Mcp-Name` header repeats, by method. */
const NAMED_BY = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
  ["tasks/get", "taskId"],
  ["tasks/update", "taskId"],
  ["tasks/cancel", "taskId"],
]);

/** The headers in which, from revision 2026-07-28 on, a request repeats parts of its body. */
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

/** The headers for the arguments that a tool's input schema marks with `x-mcp-header`. */
export function paramHeaders(schema: unknown, value: unknown): [name: string, value: string][] {
  if (!isObject(schema) || value === undefined || value === null) return [];
  if (!isObject(value)) {
    const name = schema["x-mcp-header"];
    return typeof name === "string" ? [[`mcp-param-${name}`, headerValue(String(value))]] : [];
  }
  const properties = isObject(schema.properties) ? Object.entries(schema.properties) : [];
  return properties.flatMap(([key, property]) => paramHeaders(property, value[key]));
}

function headerValue(text: string): string {
  const plain = /^[\t -~]+$/.test(text) && text === text.trim() && !/^=\?base64\?.*\?=$/.test(text);
  return plain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}
