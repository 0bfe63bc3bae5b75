// What the four adapter examples share: a shop, the effect of a refund, and a firewall that allows small ones.
import { defineEffect, type Firewall, openFirewall } from "sprag";
import { z } from "zod";

export const RefundArgs = z.object({ order: z.string(), cents: z.number().int().positive() });
export type RefundArgs = z.infer<typeof RefundArgs>;

export const shop = {
  refunds: [] as RefundArgs[],
  refund(args: RefundArgs): { id: string } {
    return { id: `re_${shop.refunds.push(args)}` };
  },
};

export const refund = defineEffect({
  type: "payment.refund",
  params: RefundArgs,
  target: ({ order }) => `order/${order}`,
  read: ({ order }) => ({
    refundedCents: shop.refunds
      .filter((made) => made.order === order)
      .reduce((sum, { cents }) => sum + cents, 0),
  }),
  expect: ({ cents }, before) => ({ refundedCents: before.refundedCents + cents }),
});

export function openDesk(): Promise<Firewall> {
  return openFirewall({
    store: ":memory:",
    effects: [refund],
    policy: {
      rules: [{ name: "small", effect: refund, action: "allow", when: ({ params }) => params.cents <= 5000 }],
    },
  });
}

export function report(step: string): void {
  console.log(`${step.padEnd(40)} refunds at the shop: ${shop.refunds.length}`);
}
