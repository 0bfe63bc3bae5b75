import { remoteServer } from "@sprag/mcp";
import { ai6, ai7 } from "../adapters/agents/ai-versions.js";
import { overStreams } from "../proxy/harness.js";
import { a2a, aiSdk, langGraph, openAiAgents } from "./frameworks.js";
import { mcpServer, proxyWith } from "./mcp.js";
import { claude, conforms, inOne, minimal, outbox, threeSteps, wrapper } from "./subjects.js";

conforms({
  governed: wrapper,
  "evaluate, authorize and commit": threeSteps,
  run: inOne,
  "begin and finish, by handoff": minimal(),
  "begin and finish, by a handoff that was JSON": minimal((handoff) => JSON.parse(JSON.stringify(handoff))),
  "begin and finish, by callId": minimal((_, callId) => ({ callId })),
  "sprag/ai on 6": aiSdk(ai6),
  "sprag/ai on 7": aiSdk(ai7),
  "sprag/openai-agents": openAiAgents,
  "sprag/langgraph": langGraph,
  "sprag/a2a": a2a,
  "sprag/claude": claude,
  "sprag/mcp": mcpServer,
  "the proxy": proxyWith(async (setup, url) => (await overStreams(setup, remoteServer(url))).transport),
  "a run's outbox": outbox,
});
