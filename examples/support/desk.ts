// The effects, the policy and the tools. The chat's process and the worker both open this.
import { join } from "node:path";
import { tool } from "ai";
import { type Context, defineEffect, definePolicy, NotApplied, openFirewall } from "sprag";
import { governTool } from "sprag/ai";
import { z } from "zod";
import { timeIn } from "./clock.js";
import { openShop } from "./shop.js";

const usd = (cents: number): string => `$${cents / 100}`;

const Address = z.object({ order: z.string(), address: z.string() });
const Amount = z.object({ order: z.string(), cents: z.number().int().positive() });
const Delivery = z.object({ order: z.string(), day: z.string() });

export async function openDesk(folder: string) {
  const shop = openShop(join(folder, "shop.db"));

  const changeAddress = defineEffect({
    type: "order.address",
    params: Address,
    target: ({ order }) => `order/${order}`,
    read: ({ order }) => ({ address: shop.list("address", order).at(-1) ?? null }),
    expect: ({ address }) => ({ address }),
    describe: ({ order, address }) => `Send order ${order} to ${address}`,
  });
  const payment = (kind: "refund" | "charge", verb: string) =>
    defineEffect({
      type: `payment.${kind}`,
      params: Amount,
      target: ({ order }) => `order/${order}`,
      read: ({ order }) => shop.list(kind, order),
      expect: ({ cents }, before) => [...before, cents],
      describe: ({ order, cents }) => `${verb} ${usd(cents)} on order ${order}`,
    });
  const refund = payment("refund", "Refund");
  const charge = payment("charge", "Charge");
  const book = defineEffect({
    type: "delivery.book",
    params: Delivery,
    target: ({ order }) => `order/${order}`,
  });

  const policy = definePolicy({
    groups: { finance: ["ana", "bob"] },
    admins: ["lena"],
    rules: [
      { name: "address", effect: changeAddress, action: "ask", approvers: ({ actor }) => actor },
      { name: "routine", effect: [refund, charge, book], action: "allow" },
      {
        name: "large",
        effect: refund,
        when: ({ params }) => params.cents > 10_000,
        action: "ask",
        approvers: ["finance"],
        escalate: { after: "30m", to: ["lena"] },
        expires: "4h",
      },
    ],
    states: { charged: { per: "target", consumeWithin: "15m" } },
    steps: [
      { name: "charge_card", effect: charge, establishes: ["charged"] },
      { name: "book_delivery", effect: book, consumes: ["charged"] },
    ],
  });
  const firewall = await openFirewall({
    store: join(folder, "sprag.db"),
    effects: [changeAddress, refund, charge, book],
    policy,
    now: () => timeIn(folder),
  });

  const toolsFor = (context?: Context) => ({
    // The customer answers this one in the chat, so the loop pauses.
    change_address: governTool(
      firewall,
      tool({ inputSchema: Address, execute: ({ order, address }) => shop.add("address", order, address) }),
      { tool: "change_address", effect: changeAddress, context },
    ),
    // Finance may take hours, so the chat goes on.
    refund_order: governTool(
      firewall,
      tool({
        inputSchema: z.object({ order: z.string(), dollars: z.number() }),
        execute: ({ order, dollars }) => shop.add("refund", order, Math.round(dollars * 100)),
      }),
      {
        tool: "refund_order",
        effect: ({ order, dollars }) => refund({ order, cents: Math.round(dollars * 100) }),
        argsFor: ({ order, cents }) => ({ order, dollars: cents / 100 }),
        onPending: "return",
        context,
      },
    ),
    charge_card: governTool(
      firewall,
      tool({ inputSchema: Amount, execute: ({ order, cents }) => shop.add("charge", order, cents) }),
      { tool: "charge_card", effect: charge, context },
    ),
    book_delivery: governTool(
      firewall,
      tool({
        inputSchema: Delivery,
        execute({ order, day }) {
          if (day === "Sunday") throw new NotApplied("No van is free on Sunday.");
          return shop.add("booking", order, day);
        },
      }),
      { tool: "book_delivery", effect: book, context },
    ),
  });
  return { folder, shop, firewall, toolsFor };
}

export type Desk = Awaited<ReturnType<typeof openDesk>>;
