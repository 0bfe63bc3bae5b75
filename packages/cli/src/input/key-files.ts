import { writeFile } from "node:fs/promises";
import { errorText, SpragError } from "@sprag/core";
import { type PrivateJwk, signerOf } from "@sprag/receipts";
import { readKeys } from "./proof-files.js";

/** @throws SpragError `invalid_key` unless the file holds one private Ed25519 JWK. */
export async function readPrivateKey(file: string): Promise<PrivateJwk> {
  const key = await readKeys<PrivateJwk>(file, "keys generate --out FILE");
  signerOf(key, `The key in ${file}`);
  return key;
}

/** Only its user can read the file. One that exists is never replaced, since it may be the only copy of a key. */
export async function writePrivateKey(file: string, key: PrivateJwk): Promise<void> {
  try {
    await writeFile(file, `${JSON.stringify(key)}\n`, { mode: 0o600, flag: "wx", flush: true });
  } catch (cause) {
    const fault = Object(cause).code === "EEXIST" ? "it exists, and was left as it is" : errorText(cause);
    throw new SpragError("invalid_argument", `${file} cannot be written: ${fault}.`, { cause });
  }
}
