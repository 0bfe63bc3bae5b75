// One step of a conversation in a process of its own.
import { openFirewall, owner } from "sprag";
import { shopIn } from "./desk.js";

const frameworks = {
  ai: async () => (await import("./ai.js")).agentOn((await import("./ai-versions.js")).ai6),
  "ai-7": async () => (await import("./ai.js")).agentOn((await import("./ai-versions.js")).ai7),
  "openai-agents": () => import("./openai-agents.js"),
  langgraph: () => import("./langgraph.js"),
};

const { framework, ledger, folder, turns } = JSON.parse(process.argv[2]);
const shop = shopIn(folder);
const firewall = await openFirewall({ ...ledger, ...shop.options });
const { start, resume } = await frameworks[framework]();
const desk = { ...shop, firewall };
const { paused, results } = await (turns
  ? start(desk, turns)
  : resume(desk, { owner: owner(firewall, "ana"), approved: true }));
console.log(JSON.stringify({ paused, results }));
await firewall.close();
