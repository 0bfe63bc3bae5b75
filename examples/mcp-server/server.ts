import { McpServer } from "@modelcontextprotocol/server";
import { defineEffect, type Firewall } from "sprag";
import { governTool } from "sprag/mcp";
import { z } from "zod";

/** Stands in for a payment service: cents refunded, by order. */
export const refunded = new Map<string, number>();

export const refund = defineEffect({
  type: "payment.refund",
  params: z.object({ order: z.string(), cents: z.number().int().positive() }),
  target: ({ order }) => `order/${order}`,
  read: ({ order }) => ({ cents: refunded.get(order) ?? 0 }),
  expect: ({ cents }, before) => ({ cents: before.cents + cents }),
});

export function shopServer(firewall: Firewall): McpServer {
  const server = new McpServer({ name: "shop", version: "1.0.0" });
  server.registerTool(
    "refund_order",
    { description: "Refunds an order.", inputSchema: z.object({ orderId: z.string(), cents: z.number() }) },
    governTool(
      firewall,
      async ({ orderId, cents }) => {
        refunded.set(orderId, (refunded.get(orderId) ?? 0) + cents);
        return { content: [{ type: "text", text: `Refunded ${cents} cents on ${orderId}.` }] };
      },
      {
        tool: "refund_order",
        effect: ({ orderId, cents }) => refund({ order: orderId, cents }),
        context: (request) => ({ mission: request.sessionId }),
      },
    ),
  );
  return server;
}
