import { readFileSync } from "node:fs";
import { generateSigningKey, RECEIPT, remoteSignerOf, signerOf, signToken } from "@sprag/receipts";
import { describe, expect, test } from "vitest";
import { ed25519, portableEd25519 } from "../../packages/receipts/src/ed25519.js";
import { sharedData } from "../support/shared-data.js";
import { codeOf, receiptClaims, testKey } from "./tokens.js";

const hex = (text) => Buffer.from(text, "hex");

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

test("a remote signer gives a local one's bytes, and nothing that its public key does not verify", async () => {
  const [key, other] = [testKey(1), testKey(2)];
  const signWith = (sign) =>
    signToken(RECEIPT, receiptClaims(), remoteSignerOf({ publicKey: key.jwk, sign }, "kms"));
  const held = (by) => async (bytes) => signerOf(by.privateJwk, "key").sign(bytes);
  expect(await signWith(held(key))).toBe(key.token("receipt", receiptClaims()));
  for (const sign of [held(other), async () => "text", () => Promise.reject(new Error("down"))])
    expect(await codeOf(signWith(sign))).toBe("signer_unavailable");
});
