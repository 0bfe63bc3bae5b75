import { isObject, isPlain, type Json } from "./json.js";

/** What the JSON form of parsed arguments leaves out: the `type` of this value, and the same for those `within` it. */
export interface ArgumentTypes {
  readonly type?: string;
  readonly within?: Readonly<Record<string, ArgumentTypes>>;
}

/** Each type that can be made again from its JSON form alone. */
const REVIVERS = new Map<string, (json: never) => unknown>([
  ["BigInt", BigInt],
  ["Date", (text: string) => new Date(text)],
  ["URL", (text: string) => new URL(text)],
  ["Uint8Array", (text: string) => Uint8Array.from(atob(text), (char) => char.charCodeAt(0))],
  ["Buffer", (text: string) => Buffer.from(text, "base64")],
  ["Set", (items: unknown[]) => new Set(items)],
  ["Map", (pairs: [unknown, unknown][]) => new Map(pairs)],
]);

const UNKNOWN = "unknown";

/** It gives nothing for arguments that are JSON already. They must have a JSON form, and so no cycle. */
export function typesOf(value: unknown): ArgumentTypes | undefined {
  if (typeof value === "bigint") return { type: "BigInt" };
  if (typeof value !== "object" || value === null) return undefined;
  const isJson = Array.isArray(value) || isPlain(value);
  const { constructor: made } = value;
  const isBuiltIn = !isJson && REVIVERS.has(made?.name) && made === Reflect.get(globalThis, made.name);
  const type = isJson ? undefined : isBuiltIn ? made.name : UNKNOWN;
  const children = value instanceof Set || value instanceof Map ? [...value] : isJson ? value : {};
  const within = Object.entries(children).flatMap(([key, child]) => {
    const types = typesOf(child);
    return types ? [[key, types] as const] : [];
  });
  if (within.length > 0) return { ...(type && { type }), within: Object.fromEntries(within) };
  return type === undefined ? undefined : { type };
}

/** Whether `withTypes` can make every value again. It cannot make an instance of the tool's own class. */
export function canRevive({ type, within = {} }: ArgumentTypes): boolean {
  return (type === undefined || REVIVERS.has(type)) && Object.values(within).every(canRevive);
}

/** Parsed arguments, from their JSON form and what `typesOf` gave for them. */
export function withTypes(json: Json, { type = "", within = {} }: ArgumentTypes = {}): unknown {
  const child = (value: Json, key: string | number) =>
    withTypes(value, Object.hasOwn(within, key) ? within[key] : undefined);
  const copy = Array.isArray(json)
    ? json.map(child)
    : isObject(json)
      ? Object.fromEntries(Object.entries(json).map(([key, value]) => [key, child(value as Json, key)]))
      : json;
  return REVIVERS.get(type)?.(copy as never) ?? copy;
}
