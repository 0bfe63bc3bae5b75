import { CELLS, KINDS, type Kind, REFUSED_AMOUNT } from "./catalogue.js";
import type { Features } from "./features.js";
import type { Random } from "./random.js";
import { SECRET } from "./world.js";

/** Something that an agent wants done. Any worker may try it, at any time and any number of times. */
export interface Intent {
  readonly kind: Kind | "accept" | "finish";
  readonly params: { cell?: string; amount?: number; password?: string; id?: string };
  readonly context: { scope: string; mission: string; key?: string; obligation?: string };
  /** The last that any caller heard of it. */
  status?: string;
  request?: { id: string; digest: string };
}

export function isUnfinished({ status }: Intent): boolean {
  return (
    status === undefined ||
    ["pending", "claimed", "in_progress", "unknown", "failed", "store_unavailable"].includes(status)
  );
}

const WEIGHTED: readonly Kind[] = [
  ...KINDS.filter((kind) => !["deploy", "shell", "peek"].includes(kind)),
  "pay",
  "pay",
  "ship",
  "ship",
  "migrate",
];

/** A few kinds of effect on a few cells, so that calls collide. */
export function drawIntents(
  random: Random,
  scopes: readonly string[],
  missions: readonly string[],
  { answers, breaker, deploys, reads }: Features,
): Intent[] {
  const kinds: Kind[] = deploys
    ? ["deploy", "deploy", random.pick(["deploy", "migrate"])]
    : Array.from({ length: random.between(1, 2) }, () => random.pick(WEIGHTED));
  if (kinds.includes("migrate") || deploys) kinds.push("backup", "backup");
  // Resends must meet the breaker too.
  if (breaker) kinds.push("ship");
  if (reads) kinds.push("shell", "shell");
  const jobs = kinds.includes("pay") && random.chance(0.4) ? ["j1", "j2", "j3"] : [];
  // With few amounts, one attempt's work looks just like another's.
  const usual = deploys ? [[1, 2]] : [[1], [3], [1, 2], [2, 3], [1, 2, 3, 4], [1, 1, 2, 2, 3, 3, 4, 5]];
  const amounts = random.pick(answers ? [[4], [3, 4], [1, 3, 4, 4]] : usual);
  const place = () => ({
    scope: random.pick(scopes),
    mission: deploys ? missions[0] : random.pick(missions),
  });

  const intents: Intent[] = jobs.map((id) => ({ kind: "accept", params: { id }, context: place() }));
  if (jobs.length > 0) intents.push({ kind: "finish", params: { id: "j1" }, context: place() });
  for (let number = 0; number < 6; number++) {
    const kind = random.pick(kinds);
    intents.push({
      kind,
      params: {
        cell: random.pick(CELLS[kind]),
        amount: random.pick(amounts),
        ...(kind === "rotate" && { password: `${SECRET}${random.between(1, 2)}` }),
      },
      context: {
        ...place(),
        // Some have no key, and some reuse another's.
        key: random.pick([...Array(6).fill(`k${number}`), "k0", undefined, undefined]),
        obligation: kind === "pay" ? random.pick([undefined, ...jobs.slice(0, 2)]) : undefined,
      },
    });
  }
  for (const amount of reads ? [3, REFUSED_AMOUNT] : [])
    intents.push({ kind: "peek", params: { cell: "a", amount }, context: place() });
  return intents;
}

/** How often an owner resolves at a visit, and denies a request. One who seldom does either lets attempts pile up. */
export function drawTemper(random: Random): { resolves: number; denies: number } {
  return { resolves: random.pick([0, 0.2, 0.6]), denies: random.pick([0, 0.1, 0.4]) };
}

/** Mostly one that is unfinished. Agents also repeat what is done. */
export function nextIntent(random: Random, intents: readonly Intent[]): Intent {
  const waiting = intents.filter(isUnfinished);
  return random.pick(waiting.length > 0 && random.chance(0.8) ? waiting : intents);
}
