// A payments service. It holds the firewall's public keys, and knows nothing else of the agent or its host.
import { guard, memoryPermitStore } from "@sprag/receipts";
import { keys, serve } from "./service.js";

interface Payment {
  readonly order: string;
  readonly cents: number;
}

/** By attempt, so that an attempt which the firewall sends again pays once. */
const payments = new Map<string, Payment>();

const pay = guard(
  {
    keys,
    audience: "payments",
    scope: "default",
    store: memoryPermitStore(),
    // The cast is safe in the handler: only params that the firewall parsed and claimed can match a permit.
    effect: async (request) => ({ type: "payment.send", params: (await request.json()) as Payment }),
  },
  (_request, { effect, permit }) => {
    payments.set(permit.attemptId, effect.params);
    return Response.json({ paid: effect.params }, { status: 201 });
  },
);

serve((request) => (request.method === "POST" ? pay(request) : Response.json([...payments.values()])));
