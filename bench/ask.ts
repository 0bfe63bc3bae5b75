// Ask, approve and run on a SQLite file, beside LangGraph's interrupt and resume. Both sync every commit.
import { join } from "node:path";
import { startContender } from "./contender.js";
import { heading, interleaved, median, ratio, scratchFolder } from "./rounds.js";

const ROUNDS = { rounds: 9, warmUp: 6 };
const LOAD = { calls: 200, atOnce: 1, scopes: 1 };

const folder = scratchFolder();
const start = (kind: string) =>
  startContender(new URL("ask-worker.ts", import.meta.url), kind, join(folder, `${kind}.db`));
const contenders = [await start("langgraph"), await start("sprag")];
const [peer = [], own = []] = await interleaved(
  contenders.map(
    ({ rate }) =>
      () =>
        rate(LOAD),
  ),
  ROUNDS,
);
await Promise.all(contenders.map(({ stop }) => stop()));

heading(`Ask, approve and run, a second. Medians of ${ROUNDS.rounds} rounds of ${LOAD.calls}.`);
console.table({
  "One at a time": {
    LangGraph: Math.round(median(peer)),
    Sprag: Math.round(median(own)),
    "× LangGraph": ratio(own, peer),
  },
});
