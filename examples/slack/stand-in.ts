import { Hono } from "hono";
import type { SlackMessage } from "./message.js";

/** Stands in for a channel with an incoming webhook. */
export class Channel {
  readonly messages: SlackMessage[] = [];
  /** Each `<…>` that arrived unescaped, which is how Slack writes a ping or a link. */
  readonly markup: string[] = [];
  down = false;

  readonly app: Hono = new Hono().post("/", async (context) => {
    if (this.down) return context.text("service_unavailable", 503);
    const body = await context.req.text();
    this.markup.push(...(body.match(/<[^>]*>/g) ?? []));
    this.messages.push(JSON.parse(body));
    return context.text("ok");
  });

  /** The channel as a person sees it. */
  lines(): string[] {
    return this.#blocks().map((block) =>
      block.type === "section"
        ? block.text.text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&")
        : block.elements.map(({ text }) => `[ ${text.text} ]`).join(" "),
    );
  }

  /** What Slack would send to your app when someone clicks the newest such button. */
  click(action: string): string {
    const buttons = this.#blocks().flatMap((block) => (block.type === "actions" ? block.elements : []));
    const button = buttons.findLast(({ action_id }) => action_id === action);
    if (!button) throw new Error(`The channel has no ${action} button.`);
    return button.value;
  }

  #blocks(): SlackMessage["blocks"] {
    return this.messages.flatMap(({ blocks }) => blocks);
  }
}
