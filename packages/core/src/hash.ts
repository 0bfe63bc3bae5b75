import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { canonicalJson } from "./canonical.js";

/** `node:crypto` where there is one. It is looked up and not imported, so that this also runs in a browser. */
export const nodeCrypto: typeof import("node:crypto") | undefined =
  globalThis.process?.getBuiltinModule?.("node:crypto");

export function portableSha256(text: string): string {
  return bytesToHex(sha256(utf8ToBytes(text)));
}

/** SHA-256 of UTF-8 text, in hex. */
export const sha256Hex: (text: string) => string = nodeCrypto
  ? (text) => nodeCrypto.hash("sha256", text)
  : portableSha256;

/** SHA-256 over the RFC 8785 form of a JSON value, in hex. */
export function digestOf(value: unknown): string {
  return sha256Hex(canonicalJson(value));
}

export function sameJson(left: unknown, right: unknown): boolean {
  return left === right || (typeof left === "object" && canonicalJson(left) === canonicalJson(right));
}
