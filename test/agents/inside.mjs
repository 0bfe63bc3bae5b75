// The first process in an agent's network namespace: node inside.mjs PORT SOCKET COMMAND...
// It passes one loopback port on to the scripted model's socket, and then runs the agent.
import { execFileSync, spawn } from "node:child_process";
import { connect, createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { pipeline } from "node:stream";

const [port, socket, command, ...args] = process.argv.slice(2);
// Bubblewrap brings loopback up by itself, and leaves no right to do so.
if (!networkInterfaces().lo) execFileSync("ip", ["link", "set", "lo", "up"]);
createServer((agent) => pipeline(agent, connect(socket), agent, () => {})).listen(port, "127.0.0.1", () => {
  spawn(command, args, { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1));
});
