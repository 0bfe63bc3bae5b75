// The host's side of a chat. Its messages are in a file, so that any process can take the next turn.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateText, type ModelMessage, stepCountIs } from "ai";
import { owner } from "sprag";
import { type Answer, recordAnswers, requestsFor } from "sprag/ai";
import type { Desk } from "./desk.js";
import { model } from "./model.js";

export function openChat({ folder, firewall, toolsFor }: Desk, id: string, customer?: string) {
  const file = join(folder, `${id}.json`);
  const tools = toolsFor({ mission: id, actor: customer });
  const saved = (): ModelMessage[] => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : []);

  /** Gives the model's reply, or the question that the loop has paused on. */
  async function turn(messages: ModelMessage[]): Promise<string> {
    const { text, response } = await generateText({ model, tools, messages, stopWhen: stepCountIs(5) });
    messages.push(...response.messages);
    writeFileSync(file, JSON.stringify(messages));
    const [paused] = await requestsFor({ tools, messages });
    return paused ? `${paused.request.description}?` : text;
  }

  return {
    say: (content: string) => turn([...saved(), { role: "user", content }]),

    /** `user` is whoever is signed in. A no declines this one proposal, so the model may make another. */
    async answer(user: string, { approved, reason }: Answer): Promise<string> {
      const messages = saved();
      const content = (await requestsFor({ tools, messages })).map(
        ({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved, reason }) as const,
      );
      messages.push({ role: "tool", content });
      await recordAnswers(owner(firewall, user), { tools, messages, decline: true });
      return turn(messages);
    },
  };
}
