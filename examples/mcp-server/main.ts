import { join } from "node:path";
import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { openFirewall, owner } from "sprag";
import { workFolder } from "../work-folder.js";
import { refund, refunded, shopServer } from "./server.js";

const firewall = await openFirewall({
  store: join(workFolder(), "sprag.db"),
  effects: [refund],
  policy: {
    rules: [{ name: "small", effect: refund, action: "allow", when: ({ params }) => params.cents <= 5000 }],
  },
});
const [near, far] = InMemoryTransport.createLinkedPair();
await shopServer(firewall).connect(far);
const client = new Client({ name: "scripted-agent", version: "1.0.0" });
await client.connect(near);

async function call(orderId: string, cents: number): Promise<void> {
  const { content, isError } = await client.callTool({ name: "refund_order", arguments: { orderId, cents } });
  console.log(`refund_order ${orderId} ${cents}${isError ? " (isError)" : ""}`);
  for (const block of content) if (block.type === "text") console.log(`  ${block.text}`);
}

await call("A1", 900);
await call("B2", 9000);

const ana = owner(firewall, "ana");
for (const { id, digest } of await ana.pending()) await ana.approve(id, { digest });
console.log("Ana approves.");

await call("B2", 9000);
await call("B2", 9000);
console.log(`The shop has refunded ${JSON.stringify(Object.fromEntries(refunded))}.`);
await client.close();
await firewall.close();
