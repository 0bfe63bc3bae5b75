// All the code that puts Sprag in front of the shop: one effect, one policy, and the tools that an agent is given.
import { defineEffect, governed, openFirewall } from "sprag";
import { z } from "zod";

const Order = z.object({ paidCents: z.number(), refundedCents: z.number() });

interface RefundArgs {
  readonly orderId: string;
  readonly cents: number;
}

interface CreditArgs {
  readonly reference: string;
  readonly dollars: number;
}

export async function openDesk(store: string, shopUrl: string) {
  async function callShop(path: string, body?: object): Promise<unknown> {
    const response = await fetch(shopUrl + path, body && { method: "POST", body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`The shop answered ${response.status}: ${await response.text()}`);
    return response.json();
  }

  // What changes in the world, whichever tool asks for it, and how to see that it did.
  const refund = defineEffect({
    type: "payment.refund",
    params: z.object({ order: z.string(), cents: z.number().int().positive() }),
    target: ({ order }) => `order/${order}`,
    read: async ({ order }) => Order.parse(await callShop(`/order?id=${encodeURIComponent(order)}`)),
    expect: ({ cents }, before) => ({ refundedCents: before.refundedCents + cents }),
  });

  const firewall = await openFirewall({
    store,
    effects: [refund],
    // A call that no rule matches waits for an owner.
    policy: {
      rules: [
        { name: "small", effect: refund, action: "allow", when: ({ params }) => params.cents <= 5000 },
        {
          name: "more-than-paid",
          effect: refund,
          action: "deny",
          when: ({ params, before }) => before.refundedCents + params.cents > before.paidCents,
        },
      ],
    },
    // Short, so that the example need not wait long for a dead worker. It is 30 seconds unless set.
    leaseMs: 2000,
  });

  const fromRefundArgs = (args: RefundArgs) => refund({ order: args.orderId, cents: args.cents });
  const fromCreditArgs = (args: CreditArgs) =>
    refund({ order: args.reference, cents: Math.round(args.dollars * 100) });

  return {
    firewall,
    refund,
    // Each tool sends attempt.params: the very value that was checked and approved.
    refundOrder: governed(firewall, { tool: "refund_order", effect: fromRefundArgs }, (_args, attempt) =>
      callShop("/refunds", attempt.params),
    ),
    issueCredit: governed(firewall, { tool: "issue_credit", effect: fromCreditArgs }, (_args, attempt) =>
      callShop("/refunds", attempt.params),
    ),
    legacyRefund: governed(firewall, { tool: "legacy_refund", effect: fromRefundArgs }, (_args, attempt) =>
      callShop("/legacy/refunds", attempt.params),
    ),
  };
}
