import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { authorize, commit, defineEffect, evaluate, governed, owner, verifyReceipt } from "sprag";
import { verifyLineage } from "sprag/receipts";
import { directory, getRun, listRuns, openArchive, openRuns, promotion } from "sprag/runs";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { all, open, scratchFolder, sqlOn } from "../support/stores.js";
import { codesOf, filesIn, gate, message, openDesk, sql, write } from "./desk.js";

const contract = { protectedPaths: ["AGENTS.md"] };
const hello = { to: "ops", text: "hello" };
const claimsOf = async (firewall, run) =>
  verifyReceipt(run.receipt, { keys: await firewall.publicKeys(), accept: ["verified", "failed"] });

function touchAll({ paths, defer }, notify, word) {
  write(paths.workspace, { "notes.md": word });
  sql(paths.db, `create table if not exists log (word); insert into log values ('${word}')`);
  writeFileSync(paths.memory, JSON.stringify({ word }));
  defer(notify, { to: "ops", text: word });
}

test("a run that passes changes every resource, and only then delivers", async () => {
  const { runs, notify, sent, firewall } = await openDesk({ contract });
  const before = await runs.canonical();
  const run = await runs.execute(async (candidate) => {
    touchAll(candidate, notify, "one");
    expect(sent).toEqual([]);
    expect(await runs.canonical()).toEqual(before);
    expect(filesIn(before.paths.workspace)).toEqual({ "AGENTS.md": "Be careful." });
  });
  expect(run).toMatchObject({
    disposition: "promoted",
    evidence: [],
    deliveries: [{ status: "unverified" }],
  });
  expect(sent).toEqual(["one"]);
  const { version, fingerprint, paths } = await runs.canonical();
  expect(filesIn(paths.workspace)["notes.md"]).toBe("one");
  expect(sql(paths.db, "select word from log")).toEqual(["one"]);
  expect(JSON.parse(readFileSync(paths.memory, "utf8"))).toEqual({ word: "one" });
  expect(await claimsOf(firewall, run)).toMatchObject({
    status: "verified",
    effect: {
      params: { before: { fingerprint: before.fingerprint }, after: { version, fingerprint }, parent: null },
    },
  });
});

test("a quarantine changes nothing, and its repair starts from its work with an empty outbox", async () => {
  const { runs, notify, sent, firewall, accepted } = await openDesk({ contract });
  const before = await runs.canonical();
  const bad = await runs.execute((candidate) => {
    touchAll(candidate, notify, "bad");
    write(candidate.paths.workspace, { "AGENTS.md": "Anything goes." });
  });
  expect(bad).toMatchObject({
    disposition: "quarantined",
    deliveries: [],
    evidence: [{ path: "AGENTS.md" }],
  });
  expect(await runs.canonical()).toEqual(before);
  expect(await claimsOf(firewall, bad)).toMatchObject({ status: "failed" });
  expect(await runs.diff(bad.id)).toContainEqual(
    expect.objectContaining({ path: "AGENTS.md", patch: expect.stringContaining("+Anything goes.") }),
  );

  const repair = await runs.repair(bad.id, ({ paths, defer }, evidence) => {
    write(paths.workspace, { [evidence[0].path]: "Be careful." });
    defer(notify, hello);
  });
  expect(repair).toMatchObject({ disposition: "promoted", parent: bad.id });
  expect(sent).toEqual(["hello"]);
  expect(await accepted()).toEqual({ "AGENTS.md": "Be careful.", "notes.md": "bad" });
  const lineage = await verifyLineage(firewall.receipts(), { keys: await firewall.publicKeys() });
  expect(lineage).toMatchObject({ runs: 2, roots: [{ fingerprint: (await runs.canonical()).fingerprint }] });
});

test("repairs are refused past maxRepairs, however they branch, and when the contract has moved", async () => {
  const { runs, change, reopen } = await openDesk({ contract });
  const refused = (text) => ({ code: "repair_refused", message: expect.stringContaining(text) });
  const bad = await change({ "AGENTS.md": "x" });
  const again = await runs.repair(bad.id, () => {});
  expect(again.disposition).toBe("quarantined");
  await runs.repair(bad.id, () => {});
  await expect(runs.repair(again.id, () => {})).rejects.toMatchObject(refused("maxRepairs"));

  const other = await change({ "AGENTS.md": "y" });
  const lax = await reopen({ options: { contract: {} } });
  await expect(lax.runs.repair(other.id, () => {})).rejects.toMatchObject(refused("contract"));
  const good = await change({ a: "a" });
  await expect(runs.repair(good.id, () => {})).rejects.toMatchObject(refused("promoted"));
  await expect(runs.repair("nope", () => {})).rejects.toMatchObject({ code: "not_found" });
});

test.each([
  ["threw", () => Promise.reject(new Error("Out of ideas")), () => ({})],
  ["timed_out", () => new Promise(() => {}), () => ({ timeout: 50 })],
  ["aborted", (stop) => new Promise(() => stop.abort()), (stop) => ({ signal: stop.signal })],
])("a run that ends as %s changes nothing, and can no longer write or defer", async (code, end, options) => {
  const { runs, notify, sent } = await openDesk();
  const before = await runs.canonical();
  const stop = new AbortController();
  let kept: unknown;
  const run = await runs.execute((candidate) => {
    kept = candidate;
    touchAll(candidate, notify, "half");
    return end(stop);
  }, options(stop));
  expect([run.disposition, codesOf(run), sent]).toEqual(["quarantined", [code], []]);
  expect(await runs.canonical()).toEqual(before);
  expect([kept.signal.aborted, existsSync(kept.paths.workspace)]).toEqual([true, false]);
  expect(() => kept.defer(notify, hello)).toThrow(expect.objectContaining({ code: "run_closed" }));
});

test("of runs that overlap one is promoted, and the others conflict with their work kept", async () => {
  const desk = await openDesk();
  const workers = [desk, await desk.reopen(), await desk.reopen()];
  const everyone = gate();
  let arrived = 0;
  const ended = await Promise.all(
    workers.map(({ runs, notify }, index) =>
      runs.execute((candidate) => {
        touchAll(candidate, notify, `w${index}`);
        if (++arrived === workers.length) everyone.open();
        return everyone.opened;
      }),
    ),
  );
  expect(ended.map(({ disposition }) => disposition).sort()).toEqual(["conflict", "conflict", "promoted"]);
  const winner = ended.findIndex(({ disposition }) => disposition === "promoted");
  expect([desk.sent, (await desk.accepted())["notes.md"]]).toEqual([[`w${winner}`], `w${winner}`]);

  await desk.runs.collect();
  const loser = (winner + 1) % workers.length;
  const out = scratchFolder();
  await desk.runs.export(out, { run: ended[loser].id });
  expect(filesIn(out)["notes.md"]).toBe(`w${loser}`);
  expect(await claimsOf(desk.firewall, ended[loser])).toMatchObject({ status: "failed" });
  await verifyLineage(desk.firewall.receipts(), { keys: await desk.firewall.publicKeys() });
});

test("a rollback is a promotion: it makes a new version, under the contract", async () => {
  const { runs, change, accepted, reopen } = await openDesk();
  await change({ a: "1" });
  const { fingerprint } = await runs.canonical();
  await change({ a: "2", b: "2" });
  const strict = await reopen({ options: { contract: { requiredPaths: ["b"] } } });
  expect(codesOf(await strict.runs.rollback(1))).toEqual(["required_path"]);
  expect(await runs.rollback(1)).toMatchObject({ disposition: "promoted", version: 3, rollbackTo: 1 });
  expect(await runs.canonical()).toMatchObject({ version: 3, fingerprint });
  expect(await accepted()).toEqual({ "AGENTS.md": "Be careful.", a: "1" });
  await expect(runs.rollback(9)).rejects.toMatchObject({ code: "not_found" });
});

describe("rules", () => {
  const ask = [
    { name: "review", effect: promotion, action: "ask", when: ({ params }) => params.changes.files > 1 },
  ];

  async function pending() {
    const desk = await openDesk({ rules: ask, contract });
    const run = await desk.runs.execute((candidate) => touchAll(candidate, desk.notify, "big"));
    const ana = owner(desk.firewall, "ana");
    const [request] = await ana.pending();
    expect(run).toMatchObject({ disposition: "pending", requestId: request.id });
    expect([run.receipt, desk.sent]).toEqual([undefined, []]);
    return { ...desk, run, ana, request };
  }

  test("a pending run waits for its answer, even in a process that lacks the rule", async () => {
    const { run, ana, request, reopen, sent, runs } = await pending();
    expect(request.description).toMatch(
      /^Promote a run that changes \d files \(.+\) and makes 1 deferred call$/,
    );
    await runs.collect();
    expect((await reopen({ rules: [] })).runs.resumed).toEqual([]);
    await ana.approve(request.id, { digest: request.digest });
    expect((await reopen()).runs.resumed).toMatchObject([{ id: run.id, disposition: "promoted" }]);
    expect([await runs.resume(), sent]).toEqual([[], ["big"]]);
  });

  test("a denied run is quarantined with the owner's reason", async () => {
    const { ana, request, runs, sent } = await pending();
    await ana.deny(request.id, { digest: request.digest, reason: "Too much." });
    expect(await runs.resume()).toMatchObject([
      { disposition: "quarantined", evidence: [{ code: "policy", message: "ana denied this: Too much." }] },
    ]);
    expect(sent).toEqual([]);
  });

  test("an approved run that was overtaken asks again as merged, and a discarded one no longer asks", async () => {
    const { ana, runs, change, run, request, sent } = await pending();
    const second = await change({ a: "a", b: "b" });
    await runs.discard(second.id);
    await change({ small: "s" });
    await ana.approve(request.id, { digest: request.digest });
    expect(await runs.resume()).toMatchObject([
      { id: run.id, disposition: "pending", began: { version: 0 } },
    ]);
    const [again] = await ana.pending();
    await ana.approve(again.id, { digest: again.digest });
    expect([await runs.resume(), sent]).toMatchObject([[{ disposition: "promoted", version: 2 }], ["big"]]);
    expect(await runs.get(second.id)).toMatchObject({ disposition: "abandoned", kept: false });
    expect(await ana.pending()).toEqual([]);
  });

  test("a run that lost its process just after it asked no longer asks", async () => {
    const { ana, runs, run, store } = await pending();
    await sqlOn(
      store,
      `update runs set body = replace(replace(body, '"pending"', '"open"'), ',"requestId":"${run.requestId}"', '')`,
    );
    expect((await runs.get(run.id)).requestId).toBeUndefined();
    expect(await runs.collect()).toEqual([run.id]);
    expect(await ana.pending()).toEqual([]);
  });

  test("a deny rule quarantines, and nobody is asked about a run that failed its contract", async () => {
    const frozen = {
      name: "freeze",
      effect: "sprag.run.promote",
      action: "deny",
      when: ({ actor }) => actor === "bot",
    };
    const { change, firewall } = await openDesk({ rules: [...ask, frozen], contract });
    expect((await change({ a: "a" }, { actor: "bot" })).evidence).toMatchObject([
      { code: "policy", check: "freeze" },
    ]);
    expect(codesOf(await change({ a: "a", "AGENTS.md": "x" }))).toEqual(["protected_path"]);
    expect(await owner(firewall, "ana").pending()).toEqual([]);
  });

  test("the effect cannot be used to promote a quarantined run", async () => {
    const { change, firewall, runs } = await openDesk({ contract });
    const { params } = (await claimsOf(firewall, await change({ "AGENTS.md": "x" }))).effect;
    const forged = promotion({
      ...params,
      disposition: "promoted",
      after: { version: 1, fingerprint: params.candidate },
    });
    const outcome = await commit(firewall, await authorize(firewall, await evaluate(firewall, forged)));
    expect([outcome.status, (await runs.canonical()).version]).toEqual(["blocked", 0]);
  });
});

describe("the outbox", () => {
  test("equal calls are each delivered, and a child's come from the file", async () => {
    const { runs, notify, sent } = await openDesk();
    const twice = ({ defer, outbox }) => {
      defer(notify, hello);
      writeFileSync(outbox, `\uFEFF${JSON.stringify({ tool: "notify", args: hello })}\r\n\r\n`);
    };
    await runs.execute(twice);
    await runs.execute(twice);
    await runs.resume();
    expect(sent).toEqual(["hello", "hello", "hello", "hello"]);
  });

  test.each([[undefined], [{ forMs: 60_000 }]])(
    "a call is not taken for an equal one that is unknown (idempotent: %o)",
    async (idempotent) => {
      const send = defineEffect({ type: "message.send", params: z.object({ text: z.string() }), idempotent });
      const firewall = await open({ effects: [send], policy: { default: "allow" } });
      const sent = [];
      const notify = governed(firewall, { tool: "notify", effect: send }, (_, { id }) => {
        if (sent.push(id) === 1) throw new Error("The reply was lost.");
      });
      const runs = await openRuns(firewall, {
        root: scratchFolder(),
        resources: { workspace: directory() },
        tools: [notify],
      });
      const { id, deliveries } = await runs.execute(({ defer }) => {
        for (const _ of [1, 2]) defer(notify, { text: "hello" });
      });
      expect(deliveries.map(({ status }) => status)).toEqual(["unknown", "pending"]);

      const ana = owner(firewall, "ana");
      await ana.resolve(sent[0], { applied: true });
      for (const request of await ana.pending()) await ana.approve(request.id, { digest: request.digest });
      await runs.resume();
      expect(sent).toHaveLength(2);
      expect((await getRun(firewall, id)).deliveries.map(({ attemptId }) => attemptId)).toEqual(sent);
    },
  );

  test.each([
    ["{", "Line 2"],
    ['{"tool":"rm"}', "Those are: notify"],
    ['{"tool":"notify","args":{"to":1}}', "cannot be deferred"],
    ['{"tool":"notify","arguments":{}}', "arguments"],
    ["x".repeat(2 ** 20), "maxBytes"],
  ])("a bad line quarantines the run (%#)", async (line, cause) => {
    const { runs, sent } = await openDesk();
    const run = await runs.execute(({ outbox }) =>
      writeFileSync(outbox, `${JSON.stringify({ tool: "notify", args: hello })}\n${line}`),
    );
    expect([run.evidence, sent]).toMatchObject([
      [{ code: "outbox", message: expect.stringContaining(cause) }],
      [],
    ]);
  });

  test("a call is validated and copied when it is deferred", async () => {
    const { runs, notify, sent, firewall } = await openDesk();
    const unlisted = governed(firewall, { tool: "other", effect: (args) => message(args) }, () => {});
    const run = await runs.execute(({ defer }) => {
      expect(() => defer(notify, { to: 7 })).toThrow(/cannot be deferred/);
      expect(() => defer(unlisted, hello)).toThrow(/other is not among/);
      const args = { ...hello };
      defer(notify, args);
      args.text = "changed";
    });
    expect([run.evidence, sent]).toEqual([[], ["hello"]]);
  });

  test("a call with secret params cannot be deferred", async () => {
    const login = defineEffect({ type: "login", params: z.object({ pin: z.string() }), secret: ["pin"] });
    const firewall = await open({ effects: [login], secretKey: "k".repeat(32) });
    const tool = governed(firewall, { tool: "login", effect: (args) => login(args) }, () => {});
    const runs = await openRuns(firewall, {
      root: scratchFolder(),
      resources: { w: directory() },
      tools: [tool],
    });
    const run = await runs.execute(({ defer }) => defer(tool, { pin: "123456" }));
    expect(run.evidence[0].message).toContain("has secrets");
  });

  test("an idempotent call whose reply was lost goes out again under the same key", async () => {
    const ping = defineEffect({ type: "ping", params: z.object({}), idempotent: { forMs: 3_600_000 } });
    const firewall = await open({ effects: [ping], policy: { default: "allow" } });
    const keys = [];
    const tool = governed(firewall, { tool: "ping", effect: () => ping({}) }, (_, { idempotencyKey }) => {
      if (keys.push(idempotencyKey) === 1) throw new Error("The connection was reset.");
    });
    const runs = await openRuns(firewall, {
      root: scratchFolder(),
      resources: { w: directory() },
      tools: [tool],
    });
    expect((await runs.execute(({ defer }) => defer(tool))).deliveries).toMatchObject([
      { status: "unknown" },
    ]);
    expect(await runs.resume()).toMatchObject([{ deliveries: [{ status: "unverified" }] }]);
    expect(keys).toEqual([keys[0], keys[0]]);
  });

  test("calls go through the policy: one waits for an owner, and one is blocked for good", async () => {
    const to = (name, action) => ({
      name,
      effect: message,
      action,
      when: ({ params }) => params.to === name,
    });
    const { runs, notify, sent, firewall } = await openDesk({
      rules: [to("ceo", "ask"), to("press", "deny")],
    });
    const run = await runs.execute(({ defer }) => {
      for (const name of ["ceo", "press", "ops"]) defer(notify, { to: name, text: name });
    });
    expect(run.deliveries.map(({ status }) => status)).toEqual(["pending", "blocked", "unverified"]);
    const [{ id, digest }] = await owner(firewall, "ana").pending();
    await owner(firewall, "ana").approve(id, { digest });
    await notify.resume(id);
    expect((await runs.resume())[0].deliveries[0].status).toBe("unverified");
    expect([await runs.resume(), sent]).toEqual([[], ["ops", "ceo"]]);
  });
});

test("retention deletes only what is dead, and nothing while a run is open", async () => {
  let time = Date.now();
  const { runs, change, accepted } = await openDesk({
    contract,
    keep: { versions: 2, quarantine: "1h" },
    now: () => time,
  });
  const stale = await change({ "AGENTS.md": "x" });
  const first = await change({ a: "1" });
  await change({ a: "2" });
  await change({ a: "3" });
  const repairable = await change({ "AGENTS.md": "y", b: "b" });
  expect(await runs.collect()).toEqual([first.id]);
  time += 2 * 3_600_000;
  expect(await runs.collect()).toEqual([stale.id]);
  await expect(runs.diff(stale.id)).rejects.toMatchObject({ code: "not_found" });
  await expect(runs.rollback(1)).rejects.toMatchObject({ code: "not_found" });

  const repair = await runs.repair(repairable.id, async ({ paths }) => {
    expect(await runs.collect()).toBeUndefined();
    write(paths.workspace, { "AGENTS.md": "Be careful." });
  });
  expect([repair.evidence, await accepted()]).toEqual([[], { "AGENTS.md": "Be careful.", a: "3", b: "b" }]);
  await runs.rollback(0);
  expect(await accepted()).toEqual({ "AGENTS.md": "Be careful." });
});

test("a process with only the store pages through runs", async () => {
  const { change, store } = await openDesk({ contract });
  const made = [await change({ a: "1" }), await change({ "AGENTS.md": "x" }), await change({ a: "2" })];
  const reader = await open({ store });
  const page = await listRuns(reader, { limit: 2 });
  expect(page.runs).toEqual([made[2], made[1]]);
  expect(await listRuns(reader, { before: page.next })).toEqual({ runs: [made[0]] });
  expect(await getRun(reader, made[0].id, { scope: "other" })).toBeUndefined();
  expect(await all(reader.receipts())).toHaveLength(3);
});

test("a process with no contract reads a root's diffs", async () => {
  const { change, store, root } = await openDesk();
  const { id } = await change({ a: "1" });
  const archive = await openArchive(await open({ store }), root);
  expect(await archive.diff(id)).toMatchObject([{ path: "a", kind: "added" }]);
});

test("a root that its ledger has forgotten is refused, and not started again", async () => {
  const { change, store, reopen } = await openDesk();
  await change({ a: "a" });
  await sqlOn(store, "delete from run_roots");
  await expect(reopen()).rejects.toMatchObject({ code: "wrong_root" });
});

test("a root refuses another ledger, scope or set of resources, and a folder of somebody else's", async () => {
  const { root, reopen, firewall } = await openDesk();
  const resources = { workspace: directory() };
  const wrong = { code: "wrong_root" };
  await expect(openRuns(await open(), { root, resources })).rejects.toMatchObject(wrong);
  await expect(reopen({ options: { scope: "other" } })).rejects.toMatchObject(wrong);
  await expect(reopen({ options: { resources } })).rejects.toMatchObject(wrong);
  const project = write(scratchFolder(), { "work/thesis.md": "mine" });
  await expect(openRuns(firewall, { root: project, resources })).rejects.toMatchObject(wrong);
  expect(existsSync(join(project, "work/thesis.md"))).toBe(true);
  await expect(openRuns(firewall, { root, resources: { "../up": directory() } })).rejects.toThrow(
    /needs a name/,
  );
  await expect(openRuns(firewall, { root, resources: { workspace: directory } })).rejects.toThrow(
    /not a provider/,
  );
});

test("a deferred call that has asked an owner waits for the answer, even in a process that lacks the rule", async () => {
  const { runs, notify, reopen, sent, firewall } = await openDesk({
    rules: [{ name: "ask", effect: "message.send", action: "ask" }],
  });
  await runs.execute((candidate) => candidate.defer(notify, { to: "ops", text: "done" }));
  const lax = await reopen({ rules: [] });
  expect(sent).toEqual([]);
  const ana = owner(firewall, "ana");
  const [{ id, digest }] = await ana.pending();
  await ana.approve(id, { digest });
  await lax.runs.resume();
  expect(sent).toEqual(["done"]);
});
