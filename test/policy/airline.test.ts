import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { airlinePolicy } from "../../examples/airline/policy.js";
import { readRecording } from "../../examples/airline/recording.js";
import { replay } from "../../examples/airline/replay.js";
import { report } from "../../examples/airline/report.js";
import { sharedData } from "../support/shared-data.js";

async function airline(context) {
  const path = sharedData(context, "airline-runs.json");
  const labelled = JSON.parse(readFileSync(path, "utf8")).runs.flatMap((run) => run.calls);
  return { recording: await readRecording(path), labelled };
}

const rulesNamed = ({ outcome }) => (outcome.reasons ?? []).map(({ name }) => name).sort();

test("the airline policy blocks the calls that break a rule, and dispatches each other once", async (context) => {
  const { recording, labelled } = await airline(context);
  expect(JSON.stringify(recording)).not.toContain("breaks");

  const results = await replay(recording, airlinePolicy);

  expect(results.map(rulesNamed)).toEqual(labelled.map(({ breaks }) => breaks.toSorted()));
  expect(results.map(({ dispatches }) => dispatches)).toEqual(
    labelled.map(({ breaks }) => (breaks.length > 0 ? 0 : 1)),
  );
  expect(report(results)).toMatch(/^all +184 +141 +43 +61 +5 +33 +42$/m);

  const keptItsCabin = ({ tool, args, reply, breaks }) =>
    tool === "update_reservation_flights" &&
    breaks.length === 0 &&
    !reply.startsWith("Error") &&
    JSON.parse(reply).cabin !== args.cabin;
  expect(results.map(({ outcome }) => outcome.differences?.map(({ path }) => path))).toEqual(
    labelled.map((call) => (keptItsCabin(call) ? ["cabin"] : undefined)),
  );
});
