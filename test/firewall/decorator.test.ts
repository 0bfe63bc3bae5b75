import { governed, SpragError } from "sprag";
import { expect, test } from "vitest";
import { approve, openShop } from "../support/shop.js";

async function openDesk() {
  const { firewall, refund, shop, ana } = await openShop();

  class Desk {
    firewall = firewall;
    #shop = shop;

    constructor(readonly ticket: string) {}

    @governed((desk) => desk.firewall, {
      effect: (args) => refund({ order: args.orderId, cents: args.cents }),
      context: (desk, args) => ({ mission: desk.ticket, facts: { order: args.orderId } }),
    })
    async refundOrder(args) {
      return args.orderId === "lie" ? "ok" : this.#shop.apply({ order: args.orderId, cents: args.cents });
    }

    @governed(firewall, {
      tool: "refund_positional",
      effect: (order, cents, _note, context) => refund({ order: `${context.mission}/${order}`, cents }),
    })
    async positional(order, cents, note?) {
      return { ...this.#shop.apply({ order: `default/${order}`, cents }), note };
    }

    @governed(firewall, { effect: (order, cents = 100) => refund({ order, cents }) })
    async withDefault(order, cents = 100) {
      return this.#shop.apply({ order, cents });
    }
  }
  return { desk: new Desk("ticket-7"), shop, ana };
}

test("a decorated method returns its own result, and a repeat returns the stored one", async () => {
  const { desk, shop } = await openDesk();
  expect(await desk.refundOrder({ orderId: "A1", cents: 900 })).toEqual({ id: "re_1" });
  expect(await desk.refundOrder({ orderId: "A1", cents: 900 })).toEqual({ id: "re_1" });
  expect(shop.refunds).toHaveLength(1);
});

test("it throws the outcome while it waits, under the method's name and the instance's context", async () => {
  const { desk, ana } = await openDesk();
  const error = await desk.refundOrder({ orderId: "A1", cents: 9000 }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(SpragError);
  expect(error).toMatchObject({
    code: "not_completed",
    outcome: {
      status: "pending",
      request: { tool: "refundOrder", mission: "ticket-7", facts: { order: "A1" } },
    },
  });
  await approve(ana, error.outcome);
  expect(await desk.refundOrder({ orderId: "A1", cents: 9000 })).toEqual({ id: "re_1" });
});

test.each([
  [{ orderId: "lie", cents: 1 }, "mismatch"],
  [{ orderId: "A1", cents: Number.NaN }, "blocked"],
])("it throws for %o, which is %s", async (args, status) => {
  await expect((await openDesk()).desk.refundOrder(args)).rejects.toMatchObject({ outcome: { status } });
});

test("several arguments are recorded as a list, and one that is left out stays undefined", async () => {
  const { desk } = await openDesk();
  expect(await desk.positional("A1", 900)).toEqual({ id: "re_1", note: undefined });
  await expect(desk.positional("A1", 9000, "sorry")).rejects.toMatchObject({
    outcome: { request: { tool: "refund_positional", args: ["A1", 9000, "sorry"] } },
  });
});

test("forgetting the tool's function says so", async () => {
  const { firewall, refund } = await openShop();
  expect(() => governed(firewall, { tool: "t", effect: refund })({ order: "A1" })).toThrow(
    "Pass the tool's function",
  );
});

test("a parameter with a default keeps it", async () => {
  const { desk, shop } = await openDesk();
  await desk.withDefault("A1");
  await desk.withDefault("B2", 5);
  expect(shop.refunds.map(({ cents }) => cents)).toEqual([100, 5]);
});

test("a method that ended with an error, which no read contradicts, throws", async () => {
  const { firewall, refund } = await openShop({ effect: { expect: undefined } });
  class Desk {
    @governed(firewall, { effect: refund, classify: () => "ended" })
    async refund(_args) {
      throw new Error("Declined.");
    }
  }
  await expect(new Desk().refund({ order: "A1", cents: 1 })).rejects.toMatchObject({
    outcome: { status: "unverified", error: "Declined." },
  });
});
