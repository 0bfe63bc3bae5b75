import { createHook } from "node:async_hooks";
import { verifyEvidence, verifyLineage } from "sprag/receipts";
import { describe, expect, test } from "vitest";
import {
  bundleOf,
  chained,
  checkpointClaims,
  codeOf,
  digest,
  lineOf,
  receiptClaims,
  sealed,
  T0,
  testKey,
} from "./tokens.js";

const [key, old, ana] = [1, 2, 5].map(testKey);
const keys = { keys: [key.jwk] };
const history = (missions, changes = {}) =>
  chained(
    [...missions].map((mission, index) => receiptClaims({ mission, fence: index + 1, ...changes[index] })),
  );
const list = history("abacb");
const lift = (by) =>
  by.token("answer", {
    v: 1,
    ledger: "led_test",
    scope: "default",
    owner: "ana",
    action: "lift",
    issuedAt: T0,
  });
const bundle = bundleOf(key, list, { answers: [lift(ana)] });
const verify = (lines, options = {}) => verifyEvidence(lines.join("\n"), { keys, ...options });
const check = (lines, options?) => codeOf(verify(lines, options));

describe("with the owners' keys", () => {
  const owners = { ana: ana.jwk };
  const signed = (deed) =>
    ana.token("answer", { v: 1, ledger: "led_test", scope: "default", owner: "ana", issuedAt: T0, ...deed });
  const asked = { requestId: "req_1", digest: "d" };
  const { fingerprint } = receiptClaims();
  const approved = {
    authority: { kind: "answer", owner: "ana", ...asked },
    answers: [signed({ action: "approve", ...asked, mission: "a", fingerprint, expiresAt: T0 + 1 })],
  };
  const granted = (terms = {}) => ({
    authority: { kind: "grant", owner: "ana", grantId: "grt_1" },
    answers: [
      signed({ action: "grant", grantId: "grt_1", effect: ["*"], maxUses: 2, until: T0 + 1, ...terms }),
    ],
  });
  const checkAll = (...receipts) =>
    check(bundleOf(key, history("a".repeat(receipts.length), receipts)), { owners });

  test.each([
    [{ effect: ["email.*", "pay*.send"], where: { cents: { max: 900 } } }, "accepted"],
    [{ effect: ["email.*"] }, "owner_unverified"],
    [{ effect: ["payment", "p.yment.send"] }, "owner_unverified"],
    [{ effect: undefined }, "owner_unverified"],
    [{ where: { cents: { max: 899 } } }, "owner_unverified"],
    [{ where: { currency: { equals: "EUR" } } }, "owner_unverified"],
    [{ where: { cents: { below: 1000 } } }, "owner_unverified"],
  ])("a grant of %j is %s for a payment of 900", async (terms, code) => {
    expect(await checkAll(granted(terms))).toBe(code);
  });

  test("an approval serves one attempt, and a grant its maxUses, however often each is settled", async () => {
    const attempts = (authority, count) =>
      Array.from({ length: count }, (_, index) =>
        ["unknown", "unknown", "verified"].map((status) => ({
          ...authority,
          attemptId: `att_${index}`,
          status,
        })),
      ).flat();
    expect(await checkAll(...attempts(approved, 1))).toBe("accepted");
    expect(await checkAll(...attempts(approved, 2))).toBe("owner_unverified");
    expect(await checkAll(approved, approved)).toBe("owner_unverified");
    expect(await checkAll(...attempts(granted(), 2))).toBe("accepted");
    expect(await checkAll(...attempts(granted(), 3))).toBe("owner_unverified");
  });

  test("no owner is named, and no answer carried, unchecked", async () => {
    const naming = (names) => ({ ...approved, authority: { ...approved.authority, ...names } });
    expect(await checkAll({ ...naming({ owners: [] }), answers: [] })).toBe("owner_unverified");
    expect(await checkAll(naming({ owner: "bob", owners: ["ana"] }))).toBe("owner_unverified");
    expect(await checkAll({ answers: [lift(old)] })).toBe("owner_unverified");
  });
});

describe("a bundle", () => {
  test("of one mission holds one chain, wherever a line says that it ends", async () => {
    const [first, second] = [receiptClaims(), receiptClaims({ attemptId: "att_2" })];
    const { ledger, scope, mission } = first;
    const head = { v: 1, ledger, scope, mission, seq: 2, hash: digest(second), issuedAt: T0 };
    const receipts = [first, second].map((claims) => lineOf("receipt", key.token("receipt", claims), true));
    expect(await check(sealed(key, [lineOf("head", key.token("head", head)), ...receipts]))).toBe(
      "broken_chain",
    );
  });

  test("says what it proves, and what it does not", async () => {
    const findings = await verify(bundle);
    expect(findings).toMatchObject({
      kind: "bundle",
      count: 5,
      missions: 3,
      answers: 1,
      checkpoint: { size: 5 },
    });
    expect(findings.proved.join()).toContain("None was left out");
    expect(findings.notProved.join()).toMatch(/another history.*owners' public keys/);
    expect((await verify(bundle, { owners: { ana: ana.jwk } })).proved.join()).toContain(
      "signed by that owner",
    );
  });

  test("fails when any lines are dropped, swapped, repeated or cut off", async () => {
    const variants = bundle.flatMap((line, index) => [
      bundle.slice(0, index),
      bundle.toSpliced(index, 1),
      bundle.toSpliced(index, 0, line),
      ...(index > 0 ? [bundle.slice(index), bundle.slice(1, index + 1)] : []),
      ...bundle.slice(0, index).map((other, at) => bundle.with(at, line).with(index, other)),
    ]);
    for (const lines of variants) expect(await check(lines)).toMatch(/^(bad_bundle|broken_chain)$/);
  });

  test("fails when one byte is changed", async () => {
    const text = bundleOf(key, history("a"), { answers: [lift(ana)] }).join("\n");
    for (let index = 0; index < text.length; index++) {
      // Deep inside a token, one in 20 will do: a receipt's own test tries them all.
      if (index % 20 > 0 && /^[\w-]{10}$/.test(text.slice(index - 5, index + 5))) continue;
      const changed =
        text.slice(0, index) + String.fromCharCode(text.charCodeAt(index) ^ 1) + text.slice(index + 1);
      expect(await check([changed]), `byte ${index}`).toMatch(/^(token_|wrong_|unknown_|bad_|malleable_)/);
    }
  });

  test("must match its checkpoint even under a good seal", async () => {
    const [start, a1, b1, a2, c1, b2] = bundle;
    await expect(verify(sealed(key, [start, b1, a1, a2, c1, b2]))).rejects.toThrow(/^Line 6: .*reordered/);
    await expect(verify(sealed(key, [start, a1, b1, a2, b2]))).rejects.toThrow(/5 receipts .* only 4/);
    const extra = bundleOf(key, history("d"))[1];
    await expect(verify(sealed(key, [start, a1, b1, a2, c1, b2, extra]))).rejects.toThrow(
      /^Line 7: .*one more/,
    );
  });

  test("shows a gap that was there before its checkpoint was signed", async () => {
    expect(await check(bundleOf(key, list.slice(1)))).toBe("broken_chain");
  });

  test("is refused under other keys, scopes, missions or owners", async () => {
    expect(await check(bundleOf(old, list))).toBe("unknown_key");
    expect(await check(bundleOf(key, list, { receiptKey: old }))).toBe("unknown_key");
    expect(await check(bundle, { scope: "acme" })).toBe("wrong_scope");
    expect(await check(bundle, { mission: "a" })).toBe("wrong_scope");
    expect(await check(bundleOf(key, history("a", [{ ledger: "led_other" }])))).toBe("wrong_scope");
    const owners = { ana: ana.jwk };
    expect(await check(bundleOf(key, list, { answers: [lift(old)] }), { owners })).toBe("owner_unverified");
    const unsigned = history("a", [{ authority: { kind: "answer", owner: "ana" } }]);
    expect(await check(bundleOf(key, unsigned), { owners })).toBe("owner_unverified");
  });

  test("must continue an earlier checkpoint", async () => {
    const since = (earlier) => ({ since: key.token("checkpoint", checkpointClaims(earlier)) });
    for (const size of [0, 1, 3, 5]) expect(await check(bundle, since(list.slice(0, size)))).toBe("accepted");
    expect(await check(bundle, { since: bundleOf(key, list.slice(0, 2))[0] })).toBe("accepted");
    await expect(verify(bundle, since(history("abb")))).rejects.toThrow(/^Line 4: .*forked/);
    expect(await check(bundle, since(history("abacbb")))).toBe("bad_proof");
    expect(await check(bundle, { since: old.token("checkpoint", checkpointClaims([])) })).toBe("unknown_key");
    expect(await check(bundle, { since: "" })).toBe("token_malformed");
  });

  test("vouches for a revoked key only when asked to, and only if its own key is trusted", async () => {
    const options = { keys: { ...keys, revoked: [old.jwk] }, acceptRevoked: true };
    const vouching = bundleOf(key, list, { receiptKey: old });
    expect(await check(vouching, { keys: options.keys })).toBe("key_revoked");
    expect((await verify(vouching, options)).notProved[0]).toContain("5 receipts of a revoked key");
    expect(await check(bundleOf(old, list), options)).toBe("key_revoked");
    expect(await check([old.token("receipt", list[0])], options)).toBe("key_revoked");
    const backdated = lineOf("receipt", old.token("receipt", { ...list[3], tool: "forged" }), true);
    expect(await check(sealed(key, vouching.slice(0, -1).with(4, backdated)), options)).toBe("bad_bundle");
  });

  test("reads the same from a stream cut anywhere, with a BOM and CRLF, and names UTF-16", async () => {
    const text = `\ufeff${bundle.join("\r\n")}\r\n\r\n`;
    const bytes = Buffer.from(text);
    const pieces = Array.from(bytes, (byte) => Uint8Array.of(byte));
    for (const input of [text, bytes, pieces, new Blob([bytes]).stream()])
      expect(await verifyEvidence(input, { keys })).toEqual(await verify(bundle));
    await expect(verifyEvidence(Buffer.from(text, "utf16le"), { keys })).rejects.toThrow("UTF-16");
    expect(await codeOf(verifyEvidence({}, { keys }))).toBe("invalid_argument");
  });

  test("reports progress as it reads, and can be stopped there", async () => {
    let taken = 0;
    function* lines() {
      for (const line of bundleOf(key, history("a".repeat(150)))) yield ++taken && `${line}\n`;
    }
    const onProgress = (progress) => Promise.reject(progress);
    await expect(verifyEvidence(lines(), { keys, onProgress })).rejects.toMatchObject({
      receipts: 100,
      total: 150,
    });
    expect(taken).toBe(101);
  });
});

describe("receipts outside a bundle", () => {
  const receipts = list.map((claims) => key.token("receipt", claims));

  test("verify one a line or as a JSON array, and are not called complete", async () => {
    for (const lines of [receipts, [JSON.stringify(receipts)], [JSON.stringify(receipts, null, 2)]])
      expect(await verify(lines)).toMatchObject({
        kind: "receipts",
        count: 5,
        notProved: [expect.stringContaining("left out")],
      });
    expect(await check(receipts.slice(2, 4))).toBe("broken_chain");
    expect(await check(receipts, { complete: true })).toBe("bad_bundle");
    expect(await check(receipts, { since: bundle[0] })).toBe("bad_bundle");
    expect(await check(["[]"])).toBe("broken_chain");
  });

  test("one alone may be from the middle of a chain, and only `verified` is said to have happened", async () => {
    expect(await verify([receipts[2]])).toMatchObject({ kind: "receipt", receipt: { seq: 2 } });
    const { proved, notProved } = await verify([key.token("receipt", { ...list[0], status: "unknown" })]);
    expect([proved.length, notProved[0]]).toEqual([1, expect.stringContaining("could not tell")]);
  });
});

describe("the lineage of runs", () => {
  const at = (version, contents = version) => ({ version, fingerprint: digest(contents) });
  const run = (disposition, before, changes = {}) => {
    const after = disposition === "promoted" ? at(before.version + 1) : before;
    const candidate = digest(before.version + 1);
    const params = {
      root: "r",
      run: "run_1",
      disposition,
      contract: digest("c"),
      base: before,
      before,
      after,
      candidate,
      parent: null,
      ...changes,
    };
    return receiptClaims({
      type: "sprag.run.promote",
      params,
      status: disposition === "promoted" ? "verified" : "failed",
    });
  };
  const lineage = (runs, options = {}) =>
    verifyLineage(
      runs.map((claims) => key.token("receipt", claims)),
      { keys, ...options },
    );
  const [first, held] = [run("promoted", at(0)), run("quarantined", at(1))];
  const repair = (changes = {}) => run("promoted", at(1), { parent: digest(held), ...changes });

  test("follows each root through promotions, a repair and a conflict", async () => {
    const others = [receiptClaims(), run("promoted", at(0), { root: "other" })];
    expect(
      await lineage([first, ...others, held, repair(), run("conflict", at(2), { base: at(1) })]),
    ).toMatchObject({
      runs: 5,
      roots: [
        { root: "r", ...at(2) },
        { root: "other", ...at(1) },
      ],
    });
  });

  test.each([
    ["left version 0", [run("promoted", at(1))]],
    ["left version 1", [first, first]],
    ["other contents", [first, run("quarantined", at(1, "edited"))]],
    ["yet changed", [run("quarantined", at(0), { after: at(1) })]],
    ["did not start from", [first, run("promoted", at(1), { base: at(0) })]],
    ["not its candidate", [run("promoted", at(0), { candidate: digest("other") })]],
    ["status is verified", [{ ...run("conflict", at(0)), status: "verified" }]],
    ["repairs no quarantined run", [first, repair()]],
    ["another root, contract or base", [first, held, repair({ contract: digest("weaker") })]],
    ["did not begin before", [first, run("promoted", at(1), { began: at(1) })]],
    ["repairs no run that failed", [first, run("promoted", at(1), { repairs: digest(first) })]],
    [
      "another root or contract",
      [first, held, repair({ parent: null, repairs: digest(held), contract: digest("weaker") })],
    ],
    ["does not name", [run("promoted", at(0), { after: null })]],
  ])("refuses: %s", async (message, runs) => {
    await expect(lineage(runs)).rejects.toMatchObject({
      code: "bad_lineage",
      message: expect.stringContaining(message),
    });
  });

  test("allows gaps only when it is partial, and is checked in a bundle", async () => {
    const gap = [first, run("promoted", at(3))];
    expect((await lineage(gap, { partial: true })).runs).toBe(2);
    expect(await codeOf(lineage(gap.toReversed(), { partial: true }))).toBe("bad_lineage");
    expect(await check(bundleOf(key, chained(gap)))).toBe("bad_lineage");
  });
});

test("a mission's chain cannot be started again after its last receipt", async () => {
  const twice = [...history("ab"), ...history("a", [{ attemptId: "att_2" }])];
  const lines = sealed(key, [
    lineOf("checkpoint", key.token("checkpoint", checkpointClaims(twice))),
    ...twice.map((claims) => lineOf("receipt", key.token("receipt", claims), true)),
  ]);
  await expect(verify(lines)).rejects.toMatchObject({
    code: "broken_chain",
    message: expect.stringMatching(/^Line 4: .*started again/),
  });
});

test("blank lines are counted, and cost no step each", async () => {
  let promises = 0;
  const hook = createHook({ init: () => promises++ }).enable();
  const refusal = await verify([`${" \r\n".repeat(1_000_000)}x`]).catch((error) => error);
  hook.disable();
  expect(refusal.message).toMatch(/^Line 1000001: /);
  expect(promises).toBeLessThan(1000);
  await expect(verify([",\n".repeat(1_000_000)])).rejects.toThrow(/^Line 1001: .*only brackets/);
});
