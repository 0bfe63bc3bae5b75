import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { BIN } from "../cli/command.js";
import { proxyWith } from "./mcp.js";
import { claudeWith, codexWith, conforms, geminiWith } from "./subjects.js";

const line = (command, { policy, store }) => [BIN, command, "--policy", policy, "--store", store];

const hookOf = (host) => async (setup, input) => {
  const running = promisify(execFile)(process.execPath, [...line("hook", setup), "--host", host]);
  running.child.stdin.end(JSON.stringify(input));
  return JSON.parse((await running).stdout);
};

conforms({
  "sprag hook --host claude": claudeWith(hookOf("claude")),
  "sprag hook --host codex": codexWith(hookOf("codex")),
  "sprag hook --host gemini": geminiWith(hookOf("gemini")),
  "sprag proxy": proxyWith((setup, url) => {
    const args = [...line("proxy", setup), "--url", url.href];
    return new StdioClientTransport({ command: process.execPath, args, stderr: "ignore" });
  }),
});
