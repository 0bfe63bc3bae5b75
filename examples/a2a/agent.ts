import { AgentCard } from "@a2a-js/sdk";
import { DefaultRequestHandler, type TaskStore } from "@a2a-js/sdk/server";
import { defineEffect, type Firewall, owner } from "sprag";
import { governTool, recordAnswer } from "sprag/a2a";
import { z } from "zod";

const params = z.object({ order: z.string(), cents: z.number().int().positive() });
export type Refund = z.infer<typeof params>;

export const refund = defineEffect({
  type: "payment.refund",
  params,
  target: ({ order }) => `order/${order}`,
});

const OWNERS = new Set(["ana"]);

/** An agent that refunds orders. An answer in a message counts only if an owner has sent it. */
export function refundAgent(
  firewall: Firewall,
  tasks: TaskStore,
  pay: (refund: Refund) => unknown,
): DefaultRequestHandler {
  const executor = governTool(firewall, pay, { effect: refund, context: { mission: "refunds" } });
  return new DefaultRequestHandler(AgentCard.fromJSON({ name: "Refund desk", version: "1.0.0" }), tasks, {
    ...executor,
    async execute(request, bus) {
      const { user } = request.context;
      if (user?.isAuthenticated && OWNERS.has(user.userName))
        await recordAnswer(owner(firewall, user.userName), executor, request);
      await executor.execute(request, bus);
    },
  });
}
