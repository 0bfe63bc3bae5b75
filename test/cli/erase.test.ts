import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bytesOf, openDepot, parcelOf, serve } from "../firewall/erasure-desk.js";
import { DAY } from "../support/shop.js";
import { contentsOf, scratchFolder, sqlOn } from "../support/stores.js";
import { failure, json, sprag, spragWith } from "./command.js";

const TARGET = ["--target", "customer/cust-Quimbles", "--reason", "Request 2291."];

async function openOffice(options = {}) {
  let now = Date.now() - 100 * DAY;
  const clock = { now: () => now, advance: (ms) => (now += ms) };
  const desk = { ...(await openDepot({ signingKey: undefined, now: clock.now, ...options })), clock };
  const store = ["--store", desk.ledger.store];
  return { ...desk, store, run: (...args) => sprag(...args, ...store) };
}

test("erase shows what it would take and leave, and acts only with --yes", async () => {
  const desk = await openOffice();
  const { run, ledger, clock, send } = desk;
  await serve(desk, "Quimbles");
  clock.advance(99 * DAY);
  const { request } = await send(parcelOf("Quimbles", { cents: 9999 }));
  const contents = await contentsOf(ledger.store);
  const counts = "3 attempts, 5 requests, 2 denials, 1 block, 1 grant";
  const left = `1 record:\n  request ${request.id}, in default: It waits for an owner. Answer or withdraw it first.\n`;
  const plan = `Would erase ${counts}.\nWould leave ${left}`;
  expect(await run("erase", ...TARGET)).toEqual({
    code: 0,
    stdout: `${plan}Nothing has changed. This cannot be undone: add --yes to do it.\n`,
    stderr: "",
  });
  expect(await contentsOf(ledger.store)).toEqual(contents);
  expect(await run("erase", ...TARGET, "--yes")).toEqual({
    code: 1,
    stdout: `${plan}Erased ${counts}.\nLeft ${left}`,
    stderr: expect.stringContaining("Calls wait until that is done"),
  });
  await run("withdraw", request.id);
  const { code, stdout } = await run("erase", ...TARGET, "--yes", "--json");
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { dryRun: false, taken: { requests: 1 }, left: [] }]);
  expect(bytesOf(ledger.store)).not.toContain("Quimbles");
  expect(await run("erase", ...TARGET, "--yes")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^Nothing matches the target/),
  });
});

test("prune takes a duration or a time, and finishes a run that was cut short", async () => {
  const { run, send, ana, clock } = await openOffice();
  await send(parcelOf("Quimbles"));
  clock.advance(20 * DAY);
  await send(parcelOf("Zarathustra"));
  expect(await run("prune", "--before", "200d")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Nothing matches"),
  });
  expect((await run("prune", "--before", new Date().toISOString())).stdout).toContain(
    "Would erase 2 attempts.",
  );
  expect((await run("prune", "--before", "90d")).stdout).toContain("Would erase 1 attempt.");
  await expect(ana.prune({ before: clock.now(), onProgress: () => expect.unreachable() })).rejects.toThrow();
  expect((await run("doctor")).code).toBe(1);
  expect((await run("prune", "--before", "90d", "--yes")).stdout).toContain(
    "An earlier erasure was cut short.",
  );
  expect((await run("doctor")).code).toBe(0);
});

test.each([
  [["erase", "--reason", "Asked."], "give --mission or --target"],
  [["erase", "--mission", "", "--reason", "Asked."], "give --mission or --target"],
  [["erase", "--mission", "a", ...TARGET], "cannot be used with"],
  [["erase", "--mission", "a"], "--reason"],
  [["prune", "--before", "2026-01-01"], "a time with a zone"],
  [["prune", "--before", "0s", "--yes"], "must be more than zero"],
  [["prune", "--before", "2999-01-01T00:00:00Z", "--yes"], "in the future"],
])("%j is refused", async (args, message) => {
  expect(await (await openOffice()).run(...args)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test("it needs a ledger's secret key, warns that every worker will, and pins none of its own", async () => {
  const secretKey = "k".repeat(32);
  const withKey = (SPRAG_SECRET_KEY, { store }, ...flags) =>
    spragWith({ env: { SPRAG_SECRET_KEY } })("erase", ...TARGET, ...store, ...flags);
  const [keyed, plain] = [await openOffice({ secretKey }), await openOffice()];
  for (const { send } of [keyed, plain]) await send(parcelOf("Quimbles"));
  expect(await keyed.run("erase", ...TARGET)).toEqual(failure(3, "SPRAG_SECRET_KEY is not set"));
  expect(await withKey("x".repeat(32), keyed)).toEqual(failure(3, "is another one"));
  expect((await withKey(secretKey, keyed)).stderr).toContain("every process that decides calls");
  expect((await withKey(secretKey, keyed, "--yes")).code).toBe(0);
  await keyed.send(parcelOf("Quimbles", { cents: 1 }));
  expect(await withKey(secretKey, keyed)).toMatchObject({
    stdout: expect.stringContaining("1 attempt"),
    stderr: "",
  });
  for (const reader of ["history", "status", "stats", "denials", "verify", "export", "doctor"])
    expect((await keyed.run(reader)).code, reader).toBe(0);

  expect((await withKey(secretKey, plain, "--yes")).stderr).not.toContain("Warning");
  expect(await sqlOn(plain.ledger.store, "select secret_key_id from ledger")).toEqual([
    { secret_key_id: null },
  ]);
});

test("every reader says that a record was erased, and none takes it for a missing one", async () => {
  const breakers = [{ name: "van", effect: "parcel.ship", per: "target", failures: 1, coolDown: "999d" }];
  const desk = await openOffice({ policy: { breakers } });
  const { run, store, send, depot, clock } = desk;
  const { first, denial, context } = await serve(desk, "Quimbles");
  const expired = await send(parcelOf("Quimbles", { cents: 9999 }));
  depot.behave = () => {
    throw new Error("No van.");
  };
  await desk.ana.resolve((await send(parcelOf("Quimbles", { cents: 1 }))).attemptId, { applied: false });
  depot.behave = () => {};
  clock.advance(20 * DAY);
  await send(parcelOf("Zarathustra"), { mission: context.mission });
  const stats = await json("stats", ...store);
  await run("prune", "--before", "90d", "--reason", "Kept for 90 days.", "--as", "ana", "--yes");
  const said = async (...args) => {
    const { stdout, stderr } = await run(...args);
    expect(stdout + stderr).not.toMatch(/Quimbles|undefined|null|\{\}|~/);
    return stdout + stderr;
  };

  const history = await said("history");
  expect(history).toMatch(new RegExp(`${first.attemptId} under the rule small: parcel.ship \\(erased\\)`));
  expect(history).toContain(`${first.attemptId} verified (erased)`);
  expect(history).toMatch(/erased +by ana: 4 attempts, .* Kept for 90 days\./);
  for (const id of [first.attemptId, denial.id])
    expect(await said("explain", id)).toContain("has been erased");
  expect(await said("show", denial.requestId)).toContain("ship (erased)");
  expect(await said("denials")).toContain("it still stands");
  const status = await said("status");
  expect(status).toContain(`expired ${expired.request.id}`);
  expect(status).toContain("open for something that was erased");
  expect((await run("review", expired.request.id, "--note", "Seen.")).code).toBe(0);
  expect(await json("stats", ...store)).toEqual(stats);
  expect(await said("receipts")).toContain("Left out: 5 erased receipts.");

  const file = (name, text) => {
    const path = join(scratchFolder(), name);
    writeFileSync(path, text);
    return path;
  };
  const bundle = file("audit.jsonl", (await run("export")).stdout);
  const keys = file("keys.json", (await run("keys", "export")).stdout);
  for (const args of [[], ["--mission", context.mission], [bundle, "--keys", keys]])
    expect(await said("verify", ...args)).toMatch(
      /^Checked 1 receipt .* more were erased\.\n[\s\S]*"ana" erased what had ended/,
    );
  expect(await said("backtest", file("next.yaml", "default: deny\n"))).toMatch(
    /1 of 1 recorded decision would change[\s\S]*\d+ erased decisions left out/,
  );

  await sqlOn(
    desk.ledger.store,
    "insert into erasures select scope, number + 1, ',' || (select max(seq) from receipts) || ',', record, null from erasures",
  );
  await sqlOn(desk.ledger.store, "update receipts set payload = '', erased_by = 2 where erased_by is null");
  expect(await run("verify")).toEqual(failure(1, "no signed record of an erasure names it"));
});
