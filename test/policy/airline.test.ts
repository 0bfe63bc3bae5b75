import { readFileSync } from "node:fs";
import { backtest, checkPolicy, testPolicy } from "@sprag/policy";
import { openFirewall } from "sprag";
import { loadPolicy } from "sprag/policy";
import { expect, test } from "vitest";
import { airlinePolicy } from "../../examples/airline/policy.js";
import { readRecording } from "../../examples/airline/recording.js";
import { replay } from "../../examples/airline/replay.js";
import { report } from "../../examples/airline/report.js";
import { sharedData } from "../support/shared-data.js";
import { scratch } from "./files.js";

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

const YAML = "examples/airline/policy.yaml";

test("the policy as YAML passes check and its tests, and gives the same blocks", async (context) => {
  const { recording, labelled } = await airline(context);
  expect(await checkPolicy(YAML)).toEqual({ errors: [], warnings: [] });
  expect(await testPolicy(YAML)).toEqual([{ name: "bags can be added, and not removed" }]);

  const fromFile = async (effects) => (await loadPolicy(YAML, { effects: Object.values(effects) })).policy;
  const results = await replay(recording, fromFile);

  expect(results.map(rulesNamed)).toEqual(labelled.map(({ breaks }) => breaks.toSorted()));
});

test("a backtest on the runs, recorded with no rules, reports the calls that the policy would stop", async (context) => {
  const { recording, labelled } = await airline(context);
  const store = scratch("airline.db");
  const recorded = await replay(recording, () => ({ default: "allow" }), store);
  expect(recorded.every(({ dispatches }) => dispatches === 1)).toBe(true);

  const firewall = await openFirewall({ store });
  const { decisions, changes } = await backtest(YAML, firewall, {
    scopes: recording.runs.map((run) => run.mission),
  });
  await firewall.close();

  expect(decisions).toBe(184);
  expect(
    changes.map(({ mission, tool, now, reasons }) => [
      mission,
      tool,
      now,
      rulesNamed({ outcome: { reasons } }),
    ]),
  ).toEqual(
    labelled.flatMap(({ tool, breaks }, index) =>
      breaks.length > 0 ? [[recorded[index].mission, tool, "block", breaks.toSorted()]] : [],
    ),
  );
});
