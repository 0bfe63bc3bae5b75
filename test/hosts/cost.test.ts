// A mapping's cost is applied by the settlement, and so alike through every host.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { governed } from "sprag";
import { begin, finish } from "sprag/host";
import { loadPolicy } from "sprag/policy";
import { expect, test } from "vitest";
import { sprag } from "../cli/command.js";
import { all, open, scratchFolder } from "../support/stores.js";

const POLICY = `default: allow
tools:
  search: { effect: mcp.search, cost: { tokens: "json(result.content[0].text).tokens" } }
limits:
  - { name: tokens, effect: mcp.search, max: 100, amount: 10 }
`;
const resultOf = (text) => ({ content: [{ type: "text", text }] });
const DEAR = resultOf('{"tokens":95}');

function policyFile(more = "") {
  const path = join(scratchFolder(), "sprag.yaml");
  writeFileSync(path, POLICY + more);
  return path;
}

async function openSearch() {
  const loaded = await loadPolicy(policyFile());
  const firewall = await open({ store: ":memory:", ...loaded });
  const search = (tool) => governed(firewall, loaded.tool("search"), tool)({});
  const actuals = async () => (await all(firewall.history())).at(-1).actuals;
  return { loaded, firewall, search, actuals };
}

const HOSTS = {
  governed: ({ search }) => search(() => DEAR),
  async "begin and finish"({ firewall, loaded }) {
    const { handoff } = await begin(firewall, loaded.callFor("search", {}));
    await finish(firewall, handoff, { result: DEAR });
  },
};

test.each(Object.entries(HOSTS))("%s charges the cost, and not the reservation", async (_, call) => {
  const desk = await openSearch();
  await call(desk);
  expect(await desk.actuals()).toEqual({ tokens: 95 });
  expect(await desk.search(() => DEAR)).toMatchObject({ status: "blocked", reasons: [{ remaining: 5 }] });
});

test("what the tool reports itself wins, and a cost that fails leaves the reservation", async () => {
  const { search, actuals } = await openSearch();
  await search((_, attempt) => attempt.spend({ tokens: 3 }) ?? DEAR);
  expect(await actuals()).toEqual({ tokens: 3 });
  expect(await search(() => resultOf("no figure"))).toMatchObject({
    status: "unverified",
    warnings: [expect.stringContaining("cost failed")],
  });
  expect(await actuals()).toBeUndefined();
});

test("sprag test charges the cost of a call's result, and fails where it cannot", async () => {
  const tested = (result) => {
    const calls = [
      { tool: "search", expect: "allow", result },
      { tool: "search", expect: "block", by: "tokens" },
    ];
    return sprag("test", policyFile(`tests: ${JSON.stringify([{ name: "dear", calls }])}`));
  };
  expect((await tested(DEAR)).code).toBe(0);
  expect((await tested(undefined)).code).toBe(1);
  expect(JSON.stringify(await tested({}))).toContain("cost cannot be worked out");
});
