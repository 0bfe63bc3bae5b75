import { expect, test } from "vitest";
import { messageFor } from "../../examples/slack/message.js";
import { relay } from "../../examples/slack/relay.js";
import { openShop } from "../support/shop.js";
import { newSecret, openEndpoint } from "./endpoint.js";

test("a request that is too long to show whole gets no buttons", async () => {
  const { refundOrder } = await openShop();
  const typesFor = async (note) => {
    const { request } = await refundOrder({ orderId: "A1", cents: 9000, note });
    return messageFor({ requestId: request.id, request }).blocks.map(({ type }) => type);
  };
  expect(await typesFor("x".repeat(1000))).toContain("actions");
  expect(await typesFor("&".repeat(1000))).toEqual(["section"]);
});

test("the relay passes on nothing that is unsigned", async () => {
  const slack = await openEndpoint();
  const body = JSON.stringify({ type: "request.pending", data: { requestId: "req_1" } });
  const { status } = await relay(newSecret(), slack.target.url).request("/", { method: "POST", body });
  expect([status, slack.posts]).toEqual([401, []]);
});
