import { join } from "node:path";
import { expect, test } from "vitest";
import { BEFORE_SHOCK, RUSH_ORDER } from "../../examples/factory/orders.js";
import cases from "../cases/portfolios.json" with { type: "json" };
import { all, open, scratchFolder } from "../support/stores.js";
import { rowsOf, runExample } from "./example.js";

const caseNamed = (name) => cases.small.find((item) => item.name === name);

test.each([
  ["rush-order", RUSH_ORDER],
  ["before-shock", BEFORE_SHOCK],
])("the example starts from the case %s", (name, { resources, accepted, offered }) => {
  const obligations = accepted.map((order) => ({ options: [], ...order }));
  expect({ resources, obligations, proposal: offered }).toEqual(caseNamed(name).input);
});

test("two runs of the mission take four answers and make one reservation", async () => {
  const folder = scratchFolder();
  const [first, second, shock] = (await runExample("factory", [folder])).split("\n\n");
  expect(rowsOf(join(folder, "factory.db"), "SELECT * FROM reservations")).toEqual([
    ["cell-1", "rush", "2026-08-26T09:40:00.000Z", "2026-08-26T10:10:00.000Z"],
  ]);
  expect(first).toContain("REPLAN, agent over by 2, review over by 1");
  for (const run of [first, second])
    expect(run).toContain("4 owner answers, 1 factory mutation, 1 receipt for it");

  const firewall = await open({ store: join(folder, "sprag.db") });
  const events = await all(firewall.history({ mission: "rush-order" }));
  const story = events.map(({ type, tool, reasons }) =>
    type === "blocked" ? `${reasons[0].code} ${tool}` : type,
  );
  const approvedAndDone = ["requested", "approved", "claimed", "settled"];
  const deniedTwice = ["denied reserve_cell", "denied submit_schedule_change"];
  expect(story.filter((step, index) => step !== story[index - 1])).toEqual([
    ...[...approvedAndDone, "stale sprag.obligation.accept", ...approvedAndDone],
    ...["requested", "denied", ...deniedTwice, ...approvedAndDone],
    ...["claimed", "settled"],
    ...deniedTwice,
  ]);
  expect(await firewall.portfolio()).toMatchObject({
    resources: { agent: { spent: 6 }, cell: { spent: 30 } },
    obligations: [
      { id: "display", service: { quantity: 8 } },
      { id: "drive", service: { quantity: 10 } },
      { id: "medical", service: { quantity: 10 } },
    ],
  });

  expect(shock).toContain("blocked (stale)");
  expect([...shock.matchAll(/plan \d +(.*)/g)].map(([, plan]) => plan)).toEqual(
    caseNamed("after-shock").expected.plans.map(
      ({ changes, loss }) =>
        `${changes.map(({ obligation, option }) => `${obligation} ${option}`).join(" and ")}, loss ${loss}`,
    ),
  );
  const { obligations } = await firewall.portfolio({ scope: "second-site" });
  expect(obligations.map(({ id }) => id)).toEqual(["cold-chain", "jigs", "trays"]);
});
