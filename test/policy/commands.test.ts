import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { owner } from "sprag";
import { expect, test } from "vitest";
import { json, sprag } from "../cli/command.js";
import { openPolicy, policyFile, scratch } from "./files.js";

test("init writes a policy that passes check and its own tests, and never overwrites one", async () => {
  const path = scratch("sprag.yaml");
  expect(await sprag("init", path)).toMatchObject({ code: 0 });
  const broken = policyFile(readFileSync(path, "utf8").replace("<= 5000", "<= 50000"));
  const [checked, tested, again, failing] = await Promise.all([
    sprag("check", path),
    sprag("test", path),
    sprag("init", broken),
    sprag("test", broken),
  ]);
  expect(checked).toEqual({ code: 0, stdout: `${path} is valid.\n`, stderr: "" });
  expect(tested).toMatchObject({ code: 0, stdout: expect.stringContaining("2 passed, 0 failed") });
  expect(again).toMatchObject({ code: 2, stderr: expect.stringContaining("exists already") });
  expect(failing).toMatchObject({ code: 1, stdout: expect.stringContaining("expected ask, and got allow") });
});

test("check exits 1 on a mistake, 0 on a warning, and 2 with no file", async () => {
  const wrong = policyFile("default: ask\nrulse: []");
  const idle = policyFile("rules: [{ name: r, effect: mcp.a, when: 'false', action: deny }]");
  expect(await Promise.all([wrong, idle, `${idle}.gone`].map((path) => sprag("check", path)))).toMatchObject([
    { code: 1, stdout: expect.stringContaining(`${wrong}:2:1: error: `) },
    { code: 0, stdout: expect.stringContaining(`${idle}:1:41: warning: `) },
    { code: 2, stderr: expect.stringContaining("cannot be read") },
  ]);
});

test("import prints a policy that passes check, and its notes apart", async () => {
  const { code, stdout, stderr } = await sprag(
    "import",
    "agentbrake",
    resolve("test/cases/agentbrake-policy.yaml"),
  );
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining("Note: budget is 40 calls") });
  expect(await json("check", policyFile(stdout))).toEqual({ errors: [], warnings: [] });
});

test("explain tells why a call was asked about, allowed or blocked, and backtest leaves the store alone", async () => {
  const store = scratch("sprag.db");
  const { call, firewall } = await openPolicy(
    `rules: [{ name: no-drops, effect: mcp.drop, action: deny, message: "Never\\e[2J." }]`,
    { store },
  );
  const context = { scope: "acme" };
  await call("drop", {}, context);
  const { request } = await call("move", {}, context);
  await owner(firewall, "ana", context).approve(request.id, { digest: request.digest });
  const { attemptId } = await call("move", {}, context);
  const onStore = (...args) => sprag(...args, "--store", store);
  const stored = () => [store, `${store}-wal`].map((path) => readFileSync(path, "base64"));
  const before = stored();

  const [blocked, byAttempt, byRequest, unknown, backtest] = await Promise.all([
    onStore("explain", "1"),
    onStore("explain", attemptId),
    onStore("explain", request.id),
    onStore("explain", "att_none"),
    onStore("backtest", policyFile("version: 9\ndefault: allow")),
  ]);
  expect(blocked.stdout).toMatch(/blocked, and nothing ran.*the rule "no-drops": Never\\u001b/s);
  expect(byAttempt.stdout).toMatch(
    /owner was asked.*No rule allows this.*ana approved it.*was allowed.*ended unverified/s,
  );
  expect(byRequest).toEqual(byAttempt);
  expect(unknown.code).toBe(1);
  expect(backtest.stdout).toMatch(
    /block -> allow +drop.*ask -> allow +move.*2 of 3 recorded decisions would change/s,
  );
  expect(stored()).toEqual(before);
});
