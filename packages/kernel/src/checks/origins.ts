import {
  clip,
  type Effect,
  isJsonArray,
  isJsonObject,
  type Json,
  type JsonObject,
  type Reason,
  type ValueOrigin,
} from "@sprag/core";
import type { Sightings, SoughtValue, SourceName } from "../facts/facts.js";
import type { Inquiry } from "../facts/inquiry.js";
import { naming, withParts } from "../facts/parts.js";
import { replan } from "../facts/refusal.js";
import { phrasesOf } from "../facts/source-index.js";
import { ToolTable } from "../policy/tool-keys.js";
import type { Origin } from "../policy/types.js";
import type { Check } from "./check.js";

/** The most words that are looked up for one call. A value past that counts as not found. */
const MAX_WORDS = 2000;
const MAX_VALUES_SHOWN = 20;
const MAX_VALUES_TOLD = 3;
const MAX_SOURCES_SHOWN = 10;
const MAX_CHARACTERS_SHOWN = 200;

/** Every value of the named params must have appeared in a named source. A passed read cannot wait, so it is blocked. */
export const origins: Check<"sightings"> = {
  appliesTo: ["new", "resend", "read"],
  byPolicy: true,

  needs(inquiry) {
    const sought = new Map<string, SoughtValue>();
    let words = 0;
    for (const { entry, values } of subjectsOf(inquiry)) {
      for (const { key, text } of values) {
        if (sought.has(key) || words > MAX_WORDS) continue;
        const phrases = phrasesOf(text, entry.compare);
        words += phrases[0]?.length ?? 0;
        if (words <= MAX_WORDS) sought.set(key, { key, phrases, from: entry.from });
      }
    }
    return { sightings: words > 0 ? [...sought.values()] : undefined };
  },

  judge(inquiry, { sightings }, mode) {
    if (!sightings) return undefined;
    const unmet = subjectsOf(inquiry).flatMap((subject) => {
      const isNamed = sourceTest(subject.entry.from);
      const lacking = subject.values.filter(({ key }) => !sightings.of.get(key)?.some(isNamed));
      const blocks = subject.entry.otherwise === "block" || mode.is === "read";
      if (lacking.length === 0) return [];
      const params = lacking.map(({ param }) => param);
      return [{ reason: reasonOf(subject, lacking, sightings), params, blocks }];
    });
    const block = replan(...unmet.filter(({ blocks }) => blocks).map(({ reason }) => reason));
    return block ? { block } : { ask: unmet.map(({ reason, params }) => ({ reason, params })) };
  },
};

/** What a host calls the words of its user. */
export const USER = "user";

const tests = new WeakMap<readonly string[], (source: SourceName) => boolean>();

/** Whether a source is among some names, each of which is `name`, `server/tool` or a glob. */
export function sourceTest(from: readonly string[]): (source: SourceName) => boolean {
  let test = tests.get(from);
  if (!test) {
    const table = new ToolTable(from.map((name) => [name, true] as const));
    test = ({ name, server }) => table.find(name, server) !== undefined;
    tests.set(from, test);
  }
  return test;
}

export function labelOf({ name, server }: SourceName): string {
  return server === undefined ? name : `${server}/${name}`;
}

interface Value {
  /** Where it is in the params, with dots. */
  readonly param: string;
  readonly text: string;
  /** The same for the same text under the same entry. */
  readonly key: string;
}

/** One entry of `origins`, and the values that it finds in the call, in a part or in a reading of either. */
interface Subject {
  readonly entry: Origin;
  readonly values: readonly Value[];
  readonly effect: Effect;
  readonly of: Inquiry;
}

function subjectsOf(inquiry: Inquiry): Subject[] {
  if (inquiry.policy.origins.length === 0) return [];
  return withParts(inquiry).flatMap((of) => {
    const { policy, call, input, readings = [] } = of;
    // Nobody names a path under each of its names, or each file in a folder.
    const others = readings.filter(({ effect, inFolder }) => !inFolder && effect.type !== call.effect.type);
    return [{ effect: call.effect, params: input.params as JsonObject }, ...others].flatMap(
      ({ effect, params = effect.params }) =>
        policy
          .for(effect.type)
          .origins.map((entry) => ({ entry, effect, of, values: valuesOf(entry, params) })),
    );
  });
}

function valuesOf({ name, params: paths }: Origin, params: JsonObject): Value[] {
  const found = new Map(paths.flatMap((path) => [...valuesAt(params, path.split("."), [])]));
  return [...found].map(([param, text]) => ({ param, text, key: `${name}\0${text}` }));
}

/** A list on the way stands for each of its items, with or without `*`. At its end, a path takes all that lies below. */
function* valuesAt(value: Json, path: readonly string[], at: readonly string[]): Generator<[string, string]> {
  const [step = "*", ...rest] = path;
  if (!isJsonArray(value) && !isJsonObject(value)) {
    const text = String(value ?? "");
    if (path.every((left) => left === "*") && text.trim() !== "") yield [at.join("."), text];
    return;
  }
  const skipsList = isJsonArray(value) && !/^(\*|\d+)$/.test(step);
  for (const [key, item] of Object.entries(value))
    if (skipsList || step === "*" || step === key)
      yield* valuesAt(item, skipsList ? path : rest, [...at, key]);
}

function reasonOf(
  { entry, values, effect, of }: Subject,
  lacking: readonly Value[],
  found: Sightings,
): Reason {
  const { name, from } = entry;
  const { scrub = String, part, call } = of;
  const isLacking = new Set(lacking);
  const origins = [...lacking, ...values.filter((value) => !isLacking.has(value))]
    .slice(0, MAX_VALUES_SHOWN)
    .map((value): ValueOrigin => {
      const isSecret = effect.secret?.includes(value.param.split(".")[0] as string);
      return {
        param: isSecret ? (value.param.split(".")[0] as string) : scrub(value.param),
        value: isSecret ? "(a secret)" : clip(scrub(value.text), MAX_CHARACTERS_SHOWN),
        sources: (found.of.get(value.key) ?? []).map(labelOf).sort().slice(0, MAX_SOURCES_SHOWN),
        accepted: !isLacking.has(value),
      };
    });

  const told = origins.slice(0, Math.min(lacking.length, MAX_VALUES_TOLD));
  const tooLarge = found.tooLarge.filter(sourceTest(from)).map(labelOf);
  const sentences = [
    ...told.map(({ param, value, sources }, index) => {
      const where = sources.length > 0 ? `appeared only in ${sources.join(", ")}` : "appeared in no source";
      const isSought = found.of.has(lacking[index]?.key ?? "");
      const finding = isSought
        ? where
        : `was not looked up, because the call has over ${MAX_WORDS} words to check`;
      return `The value ${JSON.stringify(value)} of ${param} ${finding}.`;
    }),
    lacking.length > told.length ? `${lacking.length - told.length} more have no accepted source.` : "",
    `${entry.compare === "host" ? "Its host" : "It"} must come from ${from.join(" or ")}.`,
    tooLarge.length > 0 ? `Content over 4 MiB from ${tooLarge.join(", ")} vouches for nothing.` : "",
    entry.message ?? "",
  ];
  const message = sentences.filter(Boolean).join(" ");
  const reason = { code: "origin", name, message, field: origins[0]?.param, from, origins } as const;
  return naming(reason, part, effect === call.effect ? part : effect);
}
