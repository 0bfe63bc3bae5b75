import { readFileSync } from "node:fs";
import { generateSigningKey, RECEIPT, sign, signerOf, tokenOf, verifyReceipt } from "@sprag/receipts";
import { describe, expect, test } from "vitest";
import { ed25519, portableEd25519 } from "../../packages/receipts/src/ed25519.js";
import { sharedData } from "../support/shared-data.js";

const hex = (text) => Buffer.from(text, "hex");
const encode = (text) => Buffer.from(text).toString("base64url");

describe.each([
  ["node:crypto", ed25519],
  ["noble", portableEd25519],
])("Ed25519 on %s", (_, implementation) => {
  test("gives the keys and signatures of RFC 8032", (context) => {
    const vectors = JSON.parse(readFileSync(sharedData(context, "rfc8032.json"), "utf8"));
    expect(vectors.length).toBeGreaterThan(3);
    for (const { priv, pub, msg, sig } of vectors) {
      const signer = implementation.signer(hex(priv));
      expect(
        [signer.publicKey, signer.sign(hex(msg))].map((bytes) => Buffer.from(bytes).toString("hex")),
      ).toEqual([pub, sig]);
      expect(
        [msg, `${msg}00`].map((message) => implementation.verifier(hex(pub))(hex(message), hex(sig))),
      ).toEqual([true, false]);
    }
  });

  test("refuses a signature whose scalar has had the group's order added", () => {
    const { publicKey, sign: signBytes } = implementation.signer(new Uint8Array(32).fill(7));
    const signature = Buffer.from(signBytes(hex("01")));
    const scalar = BigInt(`0x${Buffer.from(signature.subarray(32)).reverse().toString("hex")}`);
    const order = 2n ** 252n + 27742317777372353535851937790883648493n;
    const twin = Buffer.concat([
      signature.subarray(0, 32),
      hex((scalar + order).toString(16).padStart(64, "0")).reverse(),
    ]);
    expect([signature, twin].map((bytes) => implementation.verifier(publicKey)(hex("01"), bytes))).toEqual([
      true,
      false,
    ]);
  });
});

test("the two implementations are distinct, so that the vectors hold them byte-identical", () => {
  expect(ed25519).not.toBe(portableEd25519);
});

test("a key's id is the thumbprint that RFC 8037 gives for it", () => {
  const key = {
    kty: "OKP",
    crv: "Ed25519",
    d: "nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A",
    x: "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo",
  };
  expect(signerOf(key, "key").publicKey.kid).toBe("kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k");
  expect(() => signerOf({ ...key, x: generateSigningKey().x }, "key")).toThrow("x belongs to d");
});

describe("verification", () => {
  const signer = signerOf(generateSigningKey(), "key");
  const keys = { keys: [signer.publicKey] };
  const payload = '{"status":"verified","v":1}';
  const good = tokenOf(RECEIPT, payload, sign(RECEIPT, payload, signer));
  const codeFor = (jws, trusted = keys) =>
    verifyReceipt(jws, { keys: trusted }).then(
      () => "accepted",
      ({ code }) => code,
    );
  function signed(header, body = payload) {
    const input = `${encode(JSON.stringify({ alg: "EdDSA", kid: signer.publicKey.kid, typ: RECEIPT, ...header }))}.${encode(body)}`;
    return `${input}.${encode(signer.sign(Buffer.from(input)))}`;
  }

  test("fails when any one character is changed", async () => {
    expect(await codeFor(good)).toBe("accepted");
    for (let index = 0; index < good.length; index++) {
      for (const character of ["A", "B", "_"].filter((other) => other !== good[index])) {
        expect(await codeFor(good.slice(0, index) + character + good.slice(index + 1))).toMatch(
          /^(token_|wrong_|unknown_|bad_)/,
        );
      }
    }
  });

  test.each([
    ["wrong_algorithm", () => signed({ alg: "none" })],
    ["wrong_algorithm", () => signed({ alg: "HS256" })],
    ["wrong_type", () => signed({ typ: "JWT" })],
    ["unknown_key", () => signed({ kid: "other" })],
    ["unknown_header", () => signed({ crit: ["b64"] })],
    ["not_canonical", () => signed({}, '{"v":1,"status":"verified"}')],
    ["not_canonical", () => signed({}, '{"status":"failed","status":"verified","v":1}')],
    ["not_canonical", () => signed({}, '{"status":"\\ud800","v":1}')],
    ["not_canonical", () => signed({}, '{"status":1e999,"v":1}')],
    ["unknown_version", () => signed({}, '{"status":"verified","v":2}')],
    ["token_malformed", () => `${good}=`],
    ["token_malformed", () => `${good}.x`],
    ["token_malformed", () => undefined],
    ["token_too_large", () => "a".repeat(41 * 2 ** 20)],
  ])("gives %s: %#", async (code, make) => {
    expect(await codeFor(make())).toBe(code);
  });

  test("goes by a key's own thumbprint, and not by its label", async () => {
    const other = signerOf(generateSigningKey(), "key").publicKey;
    expect(await codeFor(good, { keys: [{ ...other, kid: signer.publicKey.kid }] })).toBe("unknown_key");
    expect(await codeFor(good, { keys: [{ kty: "RSA" }, { ...signer.publicKey, kid: "label" }] })).toBe(
      "accepted",
    );
    expect(await codeFor(good, Promise.resolve(keys))).toBe("invalid_key");
  });
});
