import { randomUUID } from "node:crypto";
import { SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ServerCallContext } from "@a2a-js/sdk/server";

export const asUser = (userName) => new ServerCallContext({ user: { isAuthenticated: true, userName } });

/** Sends parts to a request handler, and gives the task with its state's name and Sprag's fields. */
export async function send(agent, parts, { user = "bot", ...fields } = {}) {
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts, ...fields };
  const task = await agent.sendMessage(SendMessageRequest.fromJSON({ message }), asUser(user));
  const { state, message: said } = task.status;
  return { task, taskId: task.id, state: TaskState[state].slice(11), told: said?.parts[1]?.content.value };
}
