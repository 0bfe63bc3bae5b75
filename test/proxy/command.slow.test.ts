import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { BIN, failure, json, spragProcess } from "../cli/command.js";
import { FILESYSTEM, RECORDER, statusOf, told, toolCall, wire, workplace } from "./harness.js";

const proxy = ({ policy, store }, ...rest) => ["proxy", "--policy", policy, "--store", store, ...rest];

function started(args, env) {
  const child = spawn(process.execPath, [BIN, ...args], { env });
  onTestFinished(() => void child.kill());
  return child;
}

test("an owner answers from the command line, and the agent's retry runs once", async () => {
  const place = workplace("presets: [{ filesystem: { base: . } }]");
  const args = [
    BIN,
    ...proxy(place, "--mission", "m1", "--wait", "0.1", "--", process.execPath, FILESYSTEM, place.folder),
  ];
  const client = new Client({ name: "agent", version: "1" });
  await client.connect(new StdioClientTransport({ command: process.execPath, args, stderr: "ignore" }));
  onTestFinished(() => client.close());
  const path = join(place.folder, "a.txt");
  const write = () => client.callTool({ name: "write_file", arguments: { path, content: "hello" } });

  const waiting = await write();
  const [{ id, digest, mission }] = await json("pending", "--store", place.store);
  expect([told(waiting).request_id, mission, existsSync(path)]).toEqual([id, "m1", false]);
  expect(JSON.stringify(waiting)).not.toContain(digest);
  await json("approve", id, "--digest", digest, "--store", place.store, "--as", "ana");

  expect(statusOf(await write())).toBe("verified");
  expect(readFileSync(path, "utf8")).toBe("hello");
  rmSync(path);
  expect([told(await write()).status, existsSync(path)]).toEqual(["pending", false]);
});

test("the server is not told of the store, and ends when the proxy is told to", async () => {
  const place = workplace("default: allow");
  const child = started(proxy(place, "--", process.execPath, RECORDER, place.log), {
    SPRAG_STORE: place.store,
  });
  const { result } = await wire({ input: child.stdin, output: child.stdout }).ask(toolCall(1, "linger"));
  expect(result.store).toBeUndefined();
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
  expect(() => process.kill(result.pid, 0)).toThrow("ESRCH");
});

test("--listen serves on loopback, with the token from the environment", async () => {
  const place = workplace("default: allow\npresets: [{ filesystem: { base: . } }]");
  const token = "0123456789abcdef";
  const child = started(proxy(place, "--listen", "0", "--", process.execPath, FILESYSTEM, place.folder), {
    SPRAG_PROXY_TOKEN: token,
  });
  const [line] = await once(createInterface({ input: child.stderr }), "line");
  const url = new URL(/http:\/\/127\.0\.0\.1:\d+\/mcp/.exec(line)[0]);
  expect((await fetch(url)).status).toBe(401);

  const client = new Client({ name: "agent", version: "1" });
  await client.connect(
    new StreamableHTTPClientTransport(url, {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    }),
  );
  expect(statusOf(await client.callTool({ name: "create_directory", arguments: { path: "d" } }))).toBe(
    "verified",
  );
  await client.close();
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("a mistake on the command line is named, and nothing goes to standard output", async () => {
  const place = workplace("default: allow");
  const results = await Promise.all([
    spragProcess(...proxy(place)),
    spragProcess(...proxy({ ...place, policy: "absent.yaml" }, "--", "node")),
    spragProcess(...proxy(place, "--", join(place.folder, "absent"))),
  ]);
  expect(results).toEqual([
    failure(2, "Name one server"),
    failure(2, "absent.yaml"),
    failure(127, "cannot be started"),
  ]);
});
