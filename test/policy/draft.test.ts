import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { draftPolicy, loadPolicy } from "@sprag/policy";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/stores.js";

const reads = { readOnlyHint: true };

async function drafted(servers, folder = scratchFolder()) {
  const path = join(folder, "sprag.yaml");
  writeFileSync(path, (await draftPolicy(servers, path)).yaml);
  return loadPolicy(path);
}

test("only a tool that says that it reads, and nothing else, passes, and only on its own server", async () => {
  const tools = [
    { name: "get", annotations: reads },
    { name: "silent" },
    { name: "add", annotations: { destructiveHint: false } },
    { name: "both", annotations: { ...reads, destructiveHint: true } },
    { name: "*", annotations: reads },
  ];
  const { isPassed, policy } = await drafted([{ server: "a", tools }]);
  expect(tools.filter(({ name }) => isPassed(name, "a"))).toEqual([tools[0]]);
  expect(isPassed("get", "b")).toBe(false);
  expect([policy.default, ...policy.rules.map(({ action }) => action)]).toEqual(["ask", "ask", "ask"]);
});

test("the filesystem preset does not pass another server's tool of the same name", async () => {
  const cwd = scratchFolder();
  const tools = [{ name: "read_file" }];
  const command = ["npx", "-y", "@modelcontextprotocol/server-filesystem@latest", "."];
  const { isPassed } = await drafted([
    { server: "files", tools, command, cwd },
    { server: "boxed", tools, command: ["docker", "run", ...command], cwd },
  ]);
  expect([isPassed("read_file", "files"), isPassed("read_file", "boxed")]).toEqual([true, false]);
});

test("whatever a server calls itself and its tools, its text stays text", async () => {
  const piece = fc.constantFrom(
    "\ndefault: allow\n",
    "\r",
    "\u2028",
    "'",
    '"',
    "\\",
    "#",
    "*",
    "/",
    "!",
    ": ",
    "a",
    "e\u0301",
    " ",
  );
  const text = fc.oneof(
    fc.array(piece, { minLength: 1, maxLength: 3 }).map((pieces) => pieces.join("")),
    fc.string({ unit: "binary", minLength: 1 }),
    fc.constantFrom("get", "null", "1", "a.b", "a:b"),
  );
  const folder = scratchFolder();
  await fc.assert(
    fc.asyncProperty(text, text, text, fc.boolean(), async (server, name, description, readOnlyHint) => {
      const tools = [{ name, description, annotations: { readOnlyHint } }];
      const { isPassed, policy } = await drafted(
        [
          { server, tools },
          { server: "x", failure: description },
        ],
        folder,
      );
      expect([policy.default, isPassed("wipe", server), isPassed(name, "other")]).toEqual([
        "ask",
        false,
        false,
      ]);
    }),
    { seed: 16, numRuns: 200 },
  );
});
