import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { SendMessageRequest, type Task, taskStateToJSON } from "@a2a-js/sdk";
import { InMemoryTaskStore, ServerCallContext } from "@a2a-js/sdk/server";
import { openFirewall, type ToolResult } from "sprag";
import { workFolder } from "../work-folder.js";
import { type Refund, refund, refundAgent } from "./agent.js";

const firewall = await openFirewall({ store: join(workFolder(), "sprag.db"), effects: [refund] });
const refunds: Refund[] = [];
// The SDK keeps tasks apart by user unless told otherwise. Here an owner answers in another user's task.
const agent = refundAgent(firewall, new InMemoryTaskStore(() => "shop"), (asked) => refunds.push(asked));

/** Plays a client. Over HTTP, the server's authentication would give the user. */
async function send(
  userName: string,
  data: object,
  taskId?: string,
): Promise<ToolResult & { taskId: string }> {
  const message = { messageId: randomUUID(), role: "ROLE_USER", taskId, parts: [{ data }] };
  const context = new ServerCallContext({ user: { isAuthenticated: true, userName } });
  const { id, status } = (await agent.sendMessage(SendMessageRequest.fromJSON({ message }), context)) as Task;
  const told: ToolResult = status?.message?.parts[1]?.content?.value;
  console.log(`${userName}: ${JSON.stringify(data)}`);
  console.log(`  ${taskStateToJSON(status?.state ?? 0)}, ${told.status}. Refunds so far: ${refunds.length}.`);
  return { ...told, taskId: id };
}

const { taskId, request_id } = await send("sales-agent", { order: "A1", cents: 9000 });
await send("sales-agent", { request_id, approved: true }, taskId);
await send("ana", { request_id, approved: true }, taskId);
await firewall.close();
