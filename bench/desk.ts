// The refund desk that the benchmarks of a call share. Its target is in memory, so that only Sprag is timed.
import type { Context, Firewall, FirewallOptions, Outcome } from "sprag";
import { z } from "zod";

/** The build is what users run. It is named at run time, because it does not exist when the source is checked. */
export function built<Module>(name: string): Promise<Module> {
  return import(new URL(`../dist/${name}.js`, import.meta.url).href);
}

export const sprag = await built<typeof import("sprag")>("index");

/** A refund of more than this needs an owner. */
export const SMALL_CENTS = 5000;

export interface Desk {
  readonly firewall: Firewall;
  refund(order: string, cents: number, context?: Context): Promise<Outcome>;
  /** Refunds an order that is new. It throws unless the call ran and was verified. */
  verified(order: string, context?: Context, cents?: number): Promise<void>;
}

export async function openDesk(
  options: Pick<FirewallOptions, "store" | "signingKey">,
  { limited = false }: { readonly limited?: boolean } = {},
): Promise<Desk> {
  const refunded = new Map<string, number>();
  const effect = sprag.defineEffect({
    type: "payment.refund",
    params: z.object({ order: z.string(), cents: z.number().int().positive() }),
    target: ({ order }) => `order/${order}`,
    read: ({ order }) => ({ paid: true, refundedCents: refunded.get(order) ?? 0 }),
    expect: ({ cents }, before) => ({ refundedCents: before.refundedCents + cents }),
  });
  const firewall = await sprag.openFirewall({
    ...options,
    effects: [effect],
    policy: {
      rules: [
        {
          name: "small",
          effect,
          action: "allow",
          when: ({ params, before }) => params.cents <= SMALL_CENTS && before.paid,
        },
      ],
      limits: limited ? [{ name: "daily", effect, max: 1_000_000_000, window: "1d" }] : [],
    },
  });
  const refundOrder = sprag.governed(firewall, { tool: "refund_order", effect }, ({ order, cents }) => {
    refunded.set(order, cents);
    return { id: `re_${order}` };
  });
  return {
    firewall,
    refund: (order, cents, context) => refundOrder({ order, cents }, context),
    async verified(order, context, cents = 900) {
      const outcome = await refundOrder({ order, cents }, context);
      // Forgotten, so that the target's own memory stays flat.
      refunded.delete(order);
      if (outcome.status !== "verified" || outcome.replayed) throw new Error(`A call was ${outcome.status}.`);
    },
  };
}
