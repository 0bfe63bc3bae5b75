// A scripted host calls the hooks as Claude does, for a large refund. It runs once, after an owner approves.
import { owner } from "sprag";
import { governTool } from "sprag/claude";
import { openDesk, refund, report, shop } from "./shop.js";

const firewall = await openDesk();
const hook = governTool(firewall, "mcp__shop__refund", {
  effect: refund,
  context: ({ session_id }) => ({ mission: session_id }),
});

async function callTool(tool_use_id: string): Promise<void> {
  const call = {
    session_id: "ticket-7",
    tool_name: "mcp__shop__refund",
    tool_input: { order: "A1", cents: 9000 },
    tool_use_id,
  };
  const { hookSpecificOutput: answer } = await hook({ ...call, hook_event_name: "PreToolUse" });
  if (answer?.hookEventName === "PreToolUse" && answer.permissionDecision === "deny") return;
  await hook({ ...call, hook_event_name: "PostToolUse", tool_response: shop.refund(call.tool_input) });
}

await callTool("toolu_1");
report("The hook denies, and names a request.");
await callTool("toolu_2");
report("A retry with no owner's answer.");

const ana = owner(firewall, "ana");
for (const { id, digest } of await ana.pending()) await ana.approve(id, { digest });
await callTool("toolu_3");
report("The owner's approval, and a retry.");
await callTool("toolu_4");
report("Another retry.");
await firewall.close();
