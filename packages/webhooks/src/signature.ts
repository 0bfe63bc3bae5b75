import { createHmac } from "node:crypto";
import { listOf, SpragError } from "@sprag/core";

const SECRET = /^whsec_([A-Za-z0-9+/]+={0,2})$/;
const HOW_TO_MAKE = 'Make one with: echo "whsec_$(openssl rand -base64 32)"';

/** The HMAC keys of one secret or several. A message never quotes a secret. */
export function keysOf(secrets: unknown): Buffer[] {
  const keys = listOf(secrets).map((secret) =>
    Buffer.from((typeof secret === "string" && SECRET.exec(secret.trim())?.[1]) || "", "base64"),
  );
  if (keys.length > 0 && keys.every(({ length }) => length >= 24 && length <= 64)) return keys;
  throw new SpragError(
    "invalid_key",
    `A webhook secret is "whsec_" and then 24 to 64 random bytes in base64. ${HOW_TO_MAKE}`,
  );
}

/** The three headers of Standard Webhooks, with one `v1` signature for each key. */
export function signedHeaders(
  keys: readonly Buffer[],
  id: string,
  nowMs: number,
  body: string,
): Record<string, string> {
  const timestamp = String(Math.floor(nowMs / 1000));
  const sign = (key: Buffer) =>
    createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64");
  return {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": keys.map((key) => `v1,${sign(key)}`).join(" "),
  };
}
