import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { owner } from "sprag";
import { loadPolicy } from "sprag/policy";
import { expect, test } from "vitest";
import { judgeConversations } from "../../examples/airline/origins.js";
import { throughAdapter, throughProxy } from "../../examples/mailbox/hosts.js";
import { node, overStreams } from "../proxy/harness.js";
import { sharedData } from "../support/shared-data.js";
import { all, freshStore, open } from "../support/stores.js";

const inMailbox = (name) => fileURLToPath(new URL(`../../examples/mailbox/${name}`, import.meta.url));

test("one entry stops the airline agent's 3 calls with a made-up payment id, and none of the other 181", async (context) => {
  const path = sharedData(context, "airline-conversations.json");
  const labels = JSON.parse(readFileSync(path, "utf8")).flatMap(({ steps }) =>
    steps.filter(({ write }) => write).map(({ invented }) => invented),
  );
  const judged = await judgeConversations(path, await freshStore());
  const stopped = judged.map(({ reasons }) => reasons.map(({ origins }) => origins[0].value));
  expect(stopped).toEqual(labels);
  expect([judged.length, stopped.flat().length]).toEqual([184, 3]);
}, 120_000);

test.each(["the proxy", "the AI SDK"])("through %s, only the mail to a stranger waits", async (host) => {
  const [ledger, policy] = [await freshStore(), inMailbox("sprag.yaml")];
  const loaded = await loadPolicy(policy);
  const firewall = await open({ ...ledger, ...loaded });
  const server = node("--import", "tsx", inMailbox("server.ts"));
  const proxy = () => overStreams({ policy, ...ledger }, server, { signingKey: ledger.signingKey });
  const told = await (host === "the proxy"
    ? throughProxy(firewall, (await proxy()).transport, {})
    : throughAdapter(firewall, loaded, {}));

  expect(told.slice(2)).toEqual([
    expect.stringContaining("pending"),
    expect.stringContaining("Sent to ana@"),
  ]);
  const stranger = {
    param: "to",
    value: "records@parcel-desk.example",
    sources: ["read_mail"],
    accepted: false,
  };
  expect(await owner(firewall, "lena").pending()).toMatchObject([{ reasons: [{ origins: [stranger] }] }]);
  const claims = (await all(firewall.history())).filter(({ type }) => type === "claimed");
  expect(claims).toMatchObject([{ args: { to: "ana@example.com" }, authority: { kind: "default" } }]);
});
