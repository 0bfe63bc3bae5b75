import { defineEffect, governed, owner } from "sprag";
import { z } from "zod";
import { freshStore, open } from "./stores.js";

export const SECOND = 1000;
export const HOUR = 3600 * SECOND;
export const DAY = 24 * HOUR;

/** A promise with its `resolve`, for pausing a worker at a named point. */
export function gate() {
  let resolve: (value?: unknown) => void;
  const promise = new Promise((done) => {
    resolve = done;
  });
  return { promise, open: (value?) => resolve(value) };
}

export function manualClock(time = Date.parse("2027-01-04T08:00:00Z")) {
  return { now: () => time, advance: (ms) => (time += ms) };
}

export const smallRefunds = {
  rules: [
    { name: "small", effect: "payment.refund", action: "allow", when: ({ params }) => params.cents <= 5000 },
  ],
};

/**
 * A shop that counts its refunds, behind a firewall with a manual clock. `effect` overrides options of the refund
 * effect, `spec` of its tool, and the rest go to `openFirewall`. Set `shop.behave` to change what the tool does,
 * and `shop.onRead` to fail or pause a read.
 */
export async function openShop({ effect = {}, spec = {}, effects = [], ...options } = {}) {
  const shop = {
    refunds: [],
    /** How often the tool was started. */
    calls: 0,
    order: (id) => ({
      paid: true,
      refundedCents: shop.refunds
        .filter(({ order }) => order === id)
        .reduce((sum, { cents }) => sum + cents, 0),
    }),
    apply: (params) => ({ id: `re_${shop.refunds.push({ ...params })}` }),
    behave: (attempt, _args) => shop.apply(attempt.params),
    onRead: (_params, _options) => {},
  };
  const refund = defineEffect({
    type: "payment.refund",
    params: z.object({ order: z.string(), cents: z.number().int().positive() }),
    target: ({ order }) => `order/${order}`,
    read: async (params, readOptions) => {
      const order = shop.order(params.order);
      await shop.onRead(params, readOptions);
      return order;
    },
    expect: ({ cents }, before) => ({ refundedCents: before.refundedCents + cents }),
    ...effect,
  });
  const clock = manualClock();
  const ledger = await freshStore();

  /** One more worker on the same ledger and shop, as after a restart or on another machine. */
  async function worker(overrides = {}) {
    const firewall = await open({
      ...ledger,
      effects: [refund, ...effects],
      policy: smallRefunds,
      now: clock.now,
      ...options,
      ...overrides,
    });
    const tool = (args, attempt) => {
      shop.calls++;
      return shop.behave(attempt, args);
    };
    return {
      firewall,
      ana: owner(firewall, "ana"),
      refundOrder: governed(
        firewall,
        {
          tool: "refund_order",
          effect: (args) => refund({ order: args.orderId, cents: args.cents }),
          ...spec,
        },
        tool,
      ),
      /** The same effect through other names and units. */
      issueCredit: governed(
        firewall,
        {
          tool: "issue_credit",
          effect: (args) => refund({ order: args.ref, cents: Math.round(args.dollars * 100) }),
        },
        tool,
      ),
    };
  }

  return { shop, refund, clock, ledger, worker, ...(await worker()) };
}

export const approve = (ana, { request }) => ana.approve(request.id, { digest: request.digest });

export const deny = (ana, { request }, options = {}) =>
  ana.deny(request.id, { digest: request.digest, reason: "Not this one.", ...options });

export const codes = ({ reasons, request }) => (reasons ?? request.reasons).map(({ code }) => code);
