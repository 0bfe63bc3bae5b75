import { isObject } from "@sprag/core";
import type { MissionPast } from "./types.js";

type Name = keyof MissionPast;

/**
 * Which of `seen` and `blocked` a policy's functions may read. Each costs the ledger work, and sources must be recorded
 * before any rule asks for them, so this goes by the functions' text. A function may read both unless its text shows
 * every field that it takes, so one that hands its input to a helper has them.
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
  return fieldsTakenBy(Function.prototype.toString.call(read))?.includes(name) ?? true;
}

/** The head of a function whose one parameter, if any, is a name or a pattern of plain names. Comments make it no match. */
const PLAIN_HEAD = /^(?:([\w$]+)\s*=>|[\w$\s]*\(\s*(?:([\w$]+)|(\{[\w$\s,:={}]*\}))?[\s,]*\))/;

/** The names among which are all that a function takes of its input, or nothing if its text does not show them. */
function fieldsTakenBy(text: string): readonly string[] | undefined {
  const head = PLAIN_HEAD.exec(text);
  if (!head || /\b(?:arguments|eval)\b|\[native code\]/.test(text)) return undefined;
  const [whole, bare, input = bare, pattern = ""] = head;
  if (input === undefined) return pattern.match(/[\w$]+/g) ?? [];
  // Each use must take one field, and not call a method, which would be given the whole input.
  const use = String.raw`(?<![\w$])${input.replaceAll("$", "\\$")}(?![\w$])(?:\??\.(\w+)\b(?!\s*\())?`;
  const fields = Array.from(text.slice(whole.length).matchAll(new RegExp(use, "g")), ([, field]) => field);
  return fields.every((field) => field !== undefined) ? fields : undefined;
}
