import { defineEffect, field, governed, owner } from "sprag";
import { z } from "zod";
import { manualClock } from "../support/shop.js";
import { open } from "../support/stores.js";

/** A shop whose refunds are in money and have a sentence. Every refund asks, unless `policy` says otherwise. */
export async function openTill({ effects = [], ...options } = {}) {
  const paid = [];
  const till = { paid, behave: (params) => void paid.push(params) };
  const totalOf = (order) => paid.reduce((sum, one) => sum + (one.order === order ? one.amount.minor : 0), 0);
  const refund = defineEffect({
    type: "payment.refund",
    params: z.object({ order: z.string(), amount: field.money() }),
    target: ({ order }) => `order/${order}`,
    describe: ({ order, amount }) => `Refund $${(amount.minor / 100).toFixed(2)} on order ${order}`,
    read: ({ order }) => ({ refunded: { currency: "USD", minor: totalOf(order) } }),
    expect: ({ amount }, { refunded }) => ({
      refunded: { ...refunded, minor: refunded.minor + amount.minor },
    }),
  });
  const clock = manualClock();
  const firewall = await open({ effects: [refund, ...effects], now: clock.now, ...options });
  const tool = governed(firewall, { tool: "refund_order", effect: refund }, (_, { params }) =>
    till.behave(params),
  );
  return {
    firewall,
    till,
    clock,
    ana: owner(firewall, "ana"),
    ben: owner(firewall, "ben"),
    pay: (order, amount = "90.00 USD", context = {}) =>
      tool({ order, amount }, { mission: "ticket-7", actor: "support-bot", ...context }),
  };
}
