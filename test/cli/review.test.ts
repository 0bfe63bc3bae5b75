import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { governed, openFirewall, owner } from "sprag";
import { loadPolicy } from "sprag/policy";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../support/stores.js";
import { BIN, failure, json, shell, sprag } from "./command.js";

async function openFolder() {
  const folder = scratchFolder();
  const at = (name) => join(folder, name);
  writeFileSync(at("sprag.yaml"), "presets: [{ filesystem: { base: . } }]");
  const loaded = await loadPolicy(at("sprag.yaml"));
  const store = at("sprag.db");
  const firewall = await openFirewall({ store, ...loaded });
  onTestFinished(() => firewall.close());
  const ask = async (tool, args) => (await governed(firewall, loaded.tool(tool), () => "done")(args)).request;
  const ana = owner(firewall, "ana");
  return {
    at,
    store,
    ana,
    ask,
    write: (path, content = "new\n") => ask("write_file", { path, content }),
    statuses: (...requests) => Promise.all(requests.map(async ({ id }) => (await ana.request(id)).status)),
  };
}

/** Runs `sprag review`, and types only when told to. */
function reviewing(command, args) {
  const child = spawn(command, args);
  onTestFinished(() => void child.kill());
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  const closed = once(child, "close");
  return {
    asked: (times) =>
      vi.waitFor(() => expect(output.split("[a/d/s/q]").length).toBeGreaterThan(times), { timeout: 30_000 }),
    type: (text) => child.stdin.write(text),
    ended: async () => ({ code: (await closed)[0], output }),
  };
}

test("approve and deny take the start of an id, and 12 characters of a digest", async () => {
  const { store, write, statuses } = await openFolder();
  const [first, second] = [await write("a"), await write("b")];
  const short = ({ id, digest }) => [id.slice(0, -4), "--digest", digest.slice(0, 12), "--store", store];
  const approve = (id, digest) => sprag("approve", id, "--digest", digest, "--store", store);

  expect(await approve("req_", first.digest)).toEqual(failure(2, "2 requests start with req_"));
  expect(await approve(first.id, first.digest.slice(0, 11))).toEqual(failure(1, "first 12 characters"));
  expect(await approve(first.id, second.digest.slice(0, 12))).toEqual(failure(1, "digest_mismatch"));
  expect(await statuses(first, second)).toEqual(["pending", "pending"]);

  expect(await json("approve", ...short(first))).toMatchObject({ id: first.id });
  await json("deny", ...short(second), "--reason", "No.");
  expect(await statuses(first, second)).toEqual(["approved", "denied"]);
});

test("the start of a digest that the request no longer has approves nothing", async () => {
  const { store, write } = await openFolder();
  const seen = await write("a");
  expect((await write("./a")).id).toBe(seen.id);
  const answer = await sprag("approve", seen.id, "--digest", seen.digest.slice(0, 12), "--store", store);
  expect(answer).toEqual(failure(1, "digest_mismatch"));
});

test("review shows each change as a diff, and records each answer", async () => {
  const { at, store, ana, ask, write, statuses } = await openFolder();
  for (const name of ["a", "c", "d"]) writeFileSync(at(name), "one\ntwo\n");
  const requests = [
    await write("a", "one\n2\u001b[2J\n"),
    await write("b"),
    await ask("edit_file", { path: "c", edits: [{ oldText: "two", newText: "three" }] }),
    await write("d"),
    await write("e"),
  ];
  for (const name of ["d", "e"]) writeFileSync(at(name), "changed since");
  const { code, stdout } = await shell(
    `printf 'what\\na\\nd\\nNot there.\\ns\\ns\\n' | sprag review --store ${store}`,
  );
  expect(stdout).toContain("  @@ -1,2 +1,2 @@\n   one\n  -two\n  +2\\u001b[2J\n");
  expect(stdout).toContain(`New file ${at("b")}:`);
  expect(stdout).toContain("  -two\n  +three\n");
  expect(stdout).toContain("There is no diff: it has changed since the request");
  expect(stdout).toContain("There is no diff: it has been made since the request");
  expect([code, stdout.split("\n").at(-2)]).toEqual([0, "1 approved, 1 denied, 3 still waiting."]);
  expect(await statuses(...requests)).toEqual(["approved", "denied", "pending", "pending", "pending"]);
  expect(await ana.denials()).toMatchObject([{ reason: "Not there." }]);
});

test("review shows no diff for an edit that is a dry run", async () => {
  const { at, store, ask } = await openFolder();
  writeFileSync(at("c"), "one\ntwo\n");
  await ask("edit_file", { path: "c", edits: [{ oldText: "two", newText: "three" }], dryRun: true });
  const { stdout } = await shell(`printf 's\\n' | sprag review --store ${store}`);
  expect(stdout).toContain(`This is a dry run. It changes nothing in ${at("c")}.`);
  expect(stdout).not.toContain("+three");
});

test("review does not approve a request that changed while it was shown", async () => {
  const { store, write, statuses } = await openFolder();
  const request = await write("a");
  const review = reviewing(process.execPath, [BIN, "review", "--store", store]);
  await review.asked(1);
  await write("./a");
  review.type("a\n");
  expect(await review.ended()).toMatchObject({
    code: 1,
    output: expect.stringContaining("Nothing was recorded"),
  });
  expect(await statuses(request)).toEqual(["pending"]);
});

// Other systems' `script` takes other options.
test.runIf(process.platform === "linux")(
  "at a terminal, an answer that is typed twice approves one request",
  async () => {
    const { store, write, statuses } = await openFolder();
    const requests = [await write("a"), await write("b")];
    const review = reviewing("script", [
      "-qec",
      `${process.execPath} ${BIN} review --store ${store}`,
      "/dev/null",
    ]);
    await review.asked(1);
    review.type("a\na\n");
    await review.asked(2);
    review.type("q\n");
    expect(await review.ended()).toMatchObject({ code: 0 });
    expect(await statuses(...requests)).toEqual(["approved", "pending"]);
  },
);
