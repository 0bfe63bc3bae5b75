import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { BIN } from "../cli/command.js";
import { proxyWith } from "./mcp.js";
import { claudeWith, conforms } from "./subjects.js";

const line = (command, { policy, store }) => [BIN, command, "--policy", policy, "--store", store];

conforms({
  "sprag hook": claudeWith(async (setup, input) => {
    const running = promisify(execFile)(process.execPath, line("hook", setup));
    running.child.stdin.end(JSON.stringify(input));
    return JSON.parse((await running).stdout);
  }),
  "sprag proxy": proxyWith((setup, url) => {
    const args = [...line("proxy", setup), "--url", url.href];
    return new StdioClientTransport({ command: process.execPath, args, stderr: "ignore" });
  }),
});
