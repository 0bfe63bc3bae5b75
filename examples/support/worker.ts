// All that a late approval takes: make the call, and tell its chat.
import { toToolResult } from "sprag";
import { openChat } from "./chat.js";
import { openDesk } from "./desk.js";

const desk = await openDesk(process.argv[2] ?? "");
const stop = new AbortController();
process.once("disconnect", () => stop.abort());

await desk.firewall.runApproved({
  tools: [desk.toolsFor().refund_order],
  signal: stop.signal,
  async onOutcome(outcome, { mission, actor, description }) {
    const news = `[${description}] ${toToolResult(outcome).message}`;
    process.send?.(await openChat(desk, mission, actor).say(news));
  },
});
await desk.firewall.close();
