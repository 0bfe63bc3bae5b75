import { isObject } from "@sprag/core";
import type { MissionPast } from "./types.js";

type Name = keyof MissionPast;

/**
 * Which of `seen` and `blocked` a policy's functions may read. Each costs the ledger work, and sources must be recorded
 * before any rule asks for them, so this goes by the functions' text. A function that is misjudged here throws when it
 * reads one, and so blocks its call.
 */
export function readsOf(policy: object): Readonly<Record<Name, boolean>> {
  const functions = [...functionsIn(policy)];
  const some = (name: Name) => functions.some((each) => mayRead(each, name));
  return { seen: some("seen"), blocked: some("blocked") };
}

function* functionsIn(value: unknown): Generator<CallableFunction> {
  if (typeof value === "function") yield value;
  else if (isObject(value) || Array.isArray(value))
    for (const [key, item] of Object.entries(value)) if (key !== "effect") yield* functionsIn(item);
}

function mayRead(read: CallableFunction, name: Name): boolean {
  // One that was compiled from CEL lists what it reads.
  if ("reads" in read && read.reads instanceof Set) return read.reads.has(name);
  const text = Function.prototype.toString.call(read);
  if (new RegExp(String.raw`\b${name}\b|\barguments\b|\[native code\]`).test(text)) return true;
  const [, bare, first = bare ?? ""] = /^(?:([\w$]+)\s*=>|[^(]*\(\s*(\)|\{[^}]*\}|[\w$]+)?)/.exec(text) ?? [];
  if (first === ")") return false;
  if (first.startsWith("{")) return /\.\.\.|\[/.test(first);
  // It names its input, and may pass all of it on. That is not so if each later use takes one field.
  const uses = text.split(/([\w$]+\.?)/).filter((word) => word === first);
  return first === "" || uses.length > 1;
}
