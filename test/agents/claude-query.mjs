// One query of Claude Code through its Agent SDK, which reads the hooks in the user's and the project's settings.
import { query } from "@anthropic-ai/claude-agent-sdk";

const options = {
  settingSources: ["user", "project", "local"],
  allowedTools: ["Bash", "Read", "Write", "Edit"],
  permissionMode: "default",
};
for await (const message of query({ prompt: process.argv[2], options }))
  if (message.type === "result") console.log(message.result);
