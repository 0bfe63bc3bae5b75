import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { node, overStreams, ownerAt, RECORDER, statusOf, toolCall, wire, workplace } from "./harness.js";

async function start(policy) {
  const place = workplace(policy);
  const { ask } = wire(await overStreams(place, node(RECORDER, place.log)));
  const read = (uri) => ask({ id: 1, method: "resources/read", params: { uri } });
  const { firewall } = await ownerAt(place);
  async function events() {
    const types = [];
    for await (const { type } of firewall.history()) types.push(type);
    return types;
  }
  return { ...place, ask, read, events };
}

test("a rule on a file holds for its URI, however that is spelt", async () => {
  const { folder, read, seen, events } = await start(`
presets: [{ filesystem: { base: . } }]
rules: [{ name: no-env, effect: file.read, when: 'target.exists(t, t.endsWith(".env"))', action: deny }]`);
  writeFileSync(join(folder, ".env"), "");
  symlinkSync(".env", join(folder, "link"));
  for (const uri of [".env", "%2Eenv", "a/../.env", "link", ".env?x", ".e\tnv"].map(
    (name) => `file://${folder}/${name}`,
  ))
    for (const spelt of [uri, uri.replace("file://", " FILE://localhost")])
      expect((await read(spelt)).error, spelt).toMatchObject({ code: 403, data: { blocked_by: "no-env" } });
  for (const uri of [
    "file://.env",
    `file://${folder}/a?/../.env`,
    `file://${folder}/a%2F..%2F.env`,
    "file:///outside",
  ])
    expect((await read(uri)).error.data.blocked_by, uri).toBe("invalid_effect");
  expect(seen()).toEqual([]);

  const recorded = await events();
  expect(recorded).toContain("blocked");
  expect((await read(`file://${folder}/link/../notes.txt`)).result.params.uri).toBe(
    `file://${folder}/notes.txt`,
  );
  expect(await events()).toEqual(recorded);
});

test("any other resource is a read that a rule can deny, and the firewall's own files are out of reach", async () => {
  const { store, ask, read, seen, events } = await start(`
rules: [{ name: no-hr, effect: mcp.resources/read, when: 'params.uri.startsWith("hr:")', action: deny }]`);
  expect((await read("memo://note")).result.params.uri).toBe("memo://note");
  expect(await events()).toEqual([]);
  expect((await read("hr://salaries")).error.data.blocked_by).toBe("no-hr");
  expect((await read(`file://${store}.key`)).error.message).toContain("the firewall's own");
  // A tool of the same name is not let through with it.
  expect(statusOf((await ask(toolCall(2, "resources/read", { uri: "memo://note" }))).result)).toBe("pending");
  expect(seen()).toHaveLength(1);
});

test("under default: deny, a resource needs a rule that allows it, or pass", async () => {
  const { read, seen } = await start(`
default: deny
rules: [{ name: memos, effect: mcp.resources/read, when: 'params.uri.startsWith("memo:")', action: allow }]`);
  expect((await read("hr://salaries")).error.data.blocked_by).toBe("default");
  for (const _ of [1, 2]) expect((await read("memo://note")).result.params.uri).toBe("memo://note");
  expect(seen()).toHaveLength(2);

  const passing = await start("{ default: deny, pass: [resources/read] }");
  expect((await passing.read("hr://salaries")).result.params.uri).toBe("hr://salaries");
  expect(await passing.events()).toEqual([]);
});
