import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { exportBundle, toToolResult, verifyReceipt } from "sprag";
import { finish } from "sprag/host";
import { verifyConsistency, verifyEvidence, verifyInclusion } from "sprag/receipts";
import { describe, expect, test, vi } from "vitest";
import { json } from "../cli/command.js";
import { bytesOf } from "../firewall/erasure-desk.js";
import { codes } from "../support/shop.js";
import { all, scratchFolder } from "../support/stores.js";
import { openDepot, openNotes, openRepository, PARCELS } from "./parcels.js";
import { readJson, searchIn } from "./program.js";
import { reopenHost, sample, VERSIONS } from "./samples.js";

describe.each(VERSIONS.filter((version) => version !== "0.1.0"))("what version %s stored", (version) => {
  const keys = readJson(sample(version, "keys.jwks"));
  const kidOf = (token) => JSON.parse(Buffer.from(token.split(".")[0], "base64url")).kid;

  async function reopen() {
    const program = await reopenHost(version);
    return { ...program, ...openDepot(program.firewall, program.keys) };
  }

  test("each request has its status, its approvers and its answer", async () => {
    const { firewall, send, tool, shipped, ana, bob, lena, store } = await reopen();
    const requests = {};
    for await (const { type, mission, request } of firewall.history(PARCELS))
      if (type === "requested") requests[mission] ??= await ana.request(request.id);
    expect(requests).toMatchObject({
      expired: { status: "expired" },
      lapsed: { status: "lapsed" },
      withdrawn: { status: "withdrawn" },
      declined: { status: "declined" },
      amended: { status: "denied" },
      waiting: { status: "pending", server: "depot", description: "Ship 20 kg to Wren" },
    });

    const { id, digest } = requests.waiting;
    expect(await bob.pending({ search: "wren", mine: true })).toMatchObject([{ id }]);
    await expect(ana.approve(id, { digest })).rejects.toMatchObject({ code: "not_an_approver" });
    await firewall.reconcile(PARCELS);
    expect((await all(firewall.history(PARCELS))).at(-1)).toMatchObject({ type: "escalated", requestId: id });
    await lena.approve(id, { digest });

    expect(toToolResult(await send("amended", { customer: "Amadi", kg: 20 }))).toMatchObject({
      next: "call_with",
      suggested: { kg: 15 },
    });
    const declined = await send("declined", { customer: "Dunmore", kg: 20 });
    expect(JSON.stringify(declined.request.reasons)).toContain("Not this address.");
    expect(shipped).toEqual([]);
    await firewall.runApproved({ ...PARCELS, tools: [tool] });
    expect(shipped.sort()).toEqual(["Amadi 15", "Wren 20"]);
    expect(await json("doctor", "--store", store)).toMatchObject({ sound: true });
  });

  test("call ids, claims, sources, blocks and what needs attention go on", async () => {
    const { firewall, send, post, script, shipped } = await reopen();
    const attention = await firewall.attention(PARCELS);
    expect(attention.map(({ kind }) => kind).sort()).toEqual(["expired", "lapsed", "unconsumed"]);
    expect((await post("packed")).status).toBe("unverified");
    expect(await firewall.attention(PARCELS)).toHaveLength(2);
    expect(await send("called", { customer: "Castellan", kg: 1 }, { callId: "call_1" })).toMatchObject({
      replayed: true,
      result: { tracking: "to Castellan" },
    });
    const claim = { ...PARCELS, mission: "begun", callId: "call_2" };
    expect((await finish(firewall, claim, { result: "sent" })).status).toBe("unverified");
    expect((await script("refused")).status).toBe("pending");
    expect((await script("acknowledged")).status).toBe("unverified");

    expect(
      (await send("told", { customer: "Tess", kg: 1, tell: "other@example.com" })).reasons,
    ).toMatchObject([{ code: "origin", origins: [{ sources: ["fetch_url"] }] }]);
    await send("told", { customer: "Tess", kg: 1, tell: "tess@example.com" });
    expect(shipped).toEqual(["Tess 1"]);
  });

  test("search has the old words and the new, and a webhook that was due is delivered once", async () => {
    const { firewall, send, notify } = await reopen();
    await send("later", { customer: "Castor", kg: 1 });
    expect(await searchIn(firewall, "castellan", PARCELS)).toHaveLength(1);
    expect(await searchIn(firewall, "cast", PARCELS)).toHaveLength(2);
    expect(await searchIn(firewall, "quimbles", PARCELS)).toEqual([]);

    const posts = vi.spyOn(globalThis, "fetch").mockImplementation(async () => new Response());
    await notify();
    await notify();
    const told = posts.mock.calls.map(([, { body }]) => JSON.parse(body).data);
    expect(told.filter(({ scope }) => scope === PARCELS.scope)).toMatchObject([
      { answer: "declined", owner: "bob" },
      { answer: "denied", erased: true },
    ]);
  });

  test("what was erased or pruned is gone, and its guarantees and its proof hold", async () => {
    const { firewall, send, shipped, ana, store } = await reopen();
    expect(bytesOf(store).match(/Quimbles|Oldcastle/i)?.[0]).toBeUndefined();
    expect(await verifyEvidence(readFileSync(sample(version, "erased.jsonl")), { keys })).toMatchObject({
      erased: 2,
    });
    // One reason is for the call, and one for its part.
    expect(codes(await send("pruned", { customer: "Oldcastle", kg: 1 }))).toEqual(["repeat", "repeat"]);
    expect(codes(await send("pruned", { customer: "Another", kg: 1 }, { key: "old" }))).toEqual(["repeat"]);
    expect(codes(await send("erased", { customer: "Quimbles", kg: 20 }))).toEqual(["denied"]);
    expect(codes(await send("erased", { customer: "Q", kg: 1, tell: "quimbles@example.com" }))).toEqual([
      "origin",
    ]);
    expect(shipped).toEqual([]);

    await ana.erase({ mission: "called" }, { reason: "Request 2292." });
    const { receipt, checkpoint: then } = readJson(sample(version, "kept.json"));
    const now = await firewall.checkpoint(PARCELS);
    await verifyConsistency(then, now, { keys, proof: await firewall.proveConsistency(then, now) });
    const proof = await firewall.proveInclusion(receipt, now);
    await verifyInclusion(receipt, { keys, checkpoint: now, proof, accept: ["unverified"] });
    expect(await verifyEvidence(exportBundle(firewall, PARCELS), { keys })).toMatchObject({ erased: 3 });
    expect(await json("doctor", "--store", store)).toMatchObject({ sound: true });
  });

  test("the old key's receipts verify, and the new key signs", async () => {
    const { firewall, send } = await reopen();
    expect(await firewall.publicKeys()).toEqual(keys);
    const { receipt: old } = readJson(sample(version, "kept.json"));
    const { receipt } = await send("later", { customer: "Castor", kg: 1 });
    const hasEnded = (token) => "notAfter" in keys.keys.find(({ kid }) => kid === kidOf(token));
    expect([old, receipt].map(hasEnded)).toEqual([true, false]);
    for (const token of [old, receipt])
      expect(await verifyReceipt(token, { keys, accept: ["unverified"] })).toMatchObject({
        server: "depot",
        salt: expect.any(String),
      });
  });

  test("a repository's root imports, repairs and applies", async () => {
    vi.stubEnv("TMPDIR", scratchFolder());
    const { firewall, folder } = await reopen();
    const top = join(folder, "repository");
    const runs = await openRepository(firewall, folder);
    const [quarantined, promoted] = (await runs.list()).runs;
    const subject = execFileSync("git", ["log", "-1", "--format=%s", `sprag/${promoted.id}`], { cwd: top });
    expect(String(subject)).toBe("Add run.txt\n");

    writeFileSync(join(top, "a.txt"), "Second.\n");
    const repair = await runs.repair(quarantined.id, ({ paths }) =>
      rmSync(join(paths.workspace, "RULES.md")),
    );
    expect(repair.disposition).toBe("promoted");
    await runs.apply(repair.id);
    for (const place of [top, (await runs.canonical()).paths.workspace])
      expect(textsIn(place, "a.txt", "mine.txt", "run.txt", "kept.txt")).toBe(
        "Second.\nNot committed.\nRun.\nKept.\n",
      );
  });

  test("a root that follows a plain folder imports and updates it", async () => {
    const { firewall, folder } = await reopen();
    const top = join(folder, "notes");
    const runs = await openNotes(firewall, folder);
    writeFileSync(join(top, "a.txt"), "Second.\n");
    await runs.execute(({ paths }) =>
      writeFileSync(join(paths.workspace, "b.txt"), textsIn(paths.workspace, "a.txt")),
    );
    await runs.export(top, { update: true });
    expect(textsIn(top, "a.txt", "b.txt", "run.txt")).toBe("Second.\nSecond.\nRun.\n");
  });
});

function textsIn(folder, ...names) {
  return names.map((name) => readFileSync(join(folder, name), "utf8")).join("");
}
