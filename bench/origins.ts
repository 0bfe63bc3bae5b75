// A call with an origin check, in a mission that has seen many sources, beside the same call without. And what it costs
// to record a source.
import { statSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { sprag } from "./desk.js";
import { heading, interleaved, median, microsACall, ratio, scratchFolder } from "./rounds.js";

const { values } = parseArgs({
  options: { sources: { type: "string", default: "1000" }, rounds: { type: "string", default: "41" } },
});
const SOURCES = Number(values.sources);
const ROUNDS = { rounds: Number(values.rounds), warmUp: 10 };
const CALLS_A_ROUND = 50;
const SOURCE_BYTES = 10_000;
const TOOLS = ["get_contacts", "read_mail", "fetch_url", "get_order"];
const context = { mission: "chat" };

let seed = 1;
function random(): number {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}

const payeeOf = (number: number) => ({
  email: `payee${number}@example.com`,
  name: `Ana Maria Lopez${number}`,
});

/** Words from a vocabulary of 50,000, with Zipf's frequencies. One in twenty is an id that appears nowhere else. */
function textOf(number: number): string {
  const { email, name } = payeeOf(number);
  let text = `Pay ${name} at ${email}.`;
  while (text.length < SOURCE_BYTES) {
    const isId = random() < 0.05;
    const word = isId
      ? `id_${Math.floor(random() * 1e9)}`
      : `word${Math.floor(50_000 ** random()).toString(36)}`;
    text += ` ${word}${random() < 0.1 ? "." : ""}`;
  }
  return text.slice(0, SOURCE_BYTES);
}

const folder = scratchFolder();
const pay = sprag.defineEffect({
  type: "payment.send",
  params: z.object({ email: z.string(), name: z.string(), cents: z.number() }),
});

async function open(file: string, params: string[], readsSeen = false) {
  const origins = params.length > 0 ? [{ name: "payee", effect: pay, params, from: TOOLS }] : [];
  return sprag.openFirewall({
    store: join(folder, file),
    effects: [pay],
    policy: {
      default: "allow",
      origins,
      rules: readsSeen
        ? [{ name: "leak", effect: pay, action: "ask", when: ({ seen }) => seen.includes("none") }]
        : [],
    },
  });
}

const writer = await open("with.db", ["email"]);
const emptyBytes = statSync(join(folder, "with.db")).size;
const recordMs: number[] = [];
for (let number = 0; number < SOURCES; number++) {
  const text = textOf(number);
  const start = performance.now();
  await writer.saw(String(TOOLS[number % TOOLS.length]), text, context);
  recordMs.push(performance.now() - start);
}
await writer.close();
const sourceBytes = (statSync(join(folder, "with.db")).size - emptyBytes) / SOURCES;

let cents = 0;
const contenders = await Promise.all(
  Object.entries({
    "No origin check": await open("without.db", []),
    "An address": await open("with.db", ["email"]),
    "A name of three words": await open("with.db", ["name"]),
    "An address, and a rule on seen": await open("with.db", ["email"], true),
  }).map(async ([name, firewall]) => {
    // Its result is recorded as a source too, and that is part of the time.
    const send = sprag.governed(firewall, { tool: "pay", effect: pay }, () => ({ id: `pay_${cents}` }));
    async function call(): Promise<void> {
      const outcome = await send({ ...payeeOf(Math.floor(random() * SOURCES)), cents: ++cents }, context);
      if (outcome.status !== "unverified") throw new Error(`A call was ${outcome.status}.`);
    }
    // On a busy machine, waiting for a core hides the difference. Processor time still shows it.
    const processorMicros: number[] = [];
    async function round(): Promise<number> {
      const before = process.cpuUsage();
      const micros = await microsACall(call, CALLS_A_ROUND);
      const { user, system } = process.cpuUsage(before);
      processorMicros.push((user + system) / CALLS_A_ROUND);
      return micros;
    }
    return { name, firewall, round, processor: () => processorMicros.slice(ROUNDS.warmUp) };
  }),
);
const micros = await interleaved(
  contenders.map(({ round }) => round),
  ROUNDS,
);

heading(`A call on SQLite, in a mission of ${SOURCES} sources of 10 kB. Medians of ${ROUNDS.rounds} rounds.`);
const rows = contenders.map(({ name, processor }, place) => [
  name,
  {
    "µs a call": Math.round(median(micros[place] ?? [])),
    "× without": ratio(micros[place] ?? [], micros[0] ?? []),
    "processor µs": Math.round(median(processor())),
    "processor × without": ratio(processor(), contenders[0]?.processor() ?? []),
  },
]);
console.table(Object.fromEntries(rows));

const large = Array.from({ length: 419 }, (_, number) => textOf(number)).join("\n");
const start = performance.now();
await contenders[1]?.firewall.saw("fetch_url", large, { mission: "large" });
const largeMs = performance.now() - start;
for (const { firewall } of contenders) await firewall.close();
console.table({
  "Recording 10 kB, the first tenth": { ms: median(recordMs.slice(0, SOURCES / 10)).toFixed(1) },
  "Recording 10 kB, the last tenth": { ms: median(recordMs.slice(-SOURCES / 10)).toFixed(1) },
  "Recording 10 kB, all": { ms: median(recordMs).toFixed(1), bytes: Math.round(sourceBytes) },
  "Recording 4 MiB": { ms: largeMs.toFixed(0) },
});
