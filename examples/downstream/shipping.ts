// A shipping service. It releases an order on a receipt alone, and calls neither the payments service nor the host.
import { SpragError, verifyReceipt } from "@sprag/receipts";
import { keys, serve } from "./service.js";

const PRICES_CENTS = new Map([
  ["A1", 4200],
  ["B2", 9900],
  ["C3", 1500],
  ["D4", 700],
]);

const released = new Set<string>();

async function release(request: Request): Promise<Response> {
  const order = new URL(request.url).pathname.slice(1);
  // The price is the service's own. The caller says only which order it wants.
  const effect = { type: "payment.send", params: { order, cents: PRICES_CENTS.get(order) } };
  try {
    await verifyReceipt(await request.text(), { keys, effect, scope: "default" });
  } catch (error) {
    if (!(error instanceof SpragError)) throw error;
    return Response.json({ code: error.code, message: error.message }, { status: 403 });
  }
  released.add(order);
  return Response.json({ released: order });
}

serve((request) => (request.method === "POST" ? release(request) : Response.json([...released])));
