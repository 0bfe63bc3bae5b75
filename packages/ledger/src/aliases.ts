import { createHmac } from "node:crypto";
import { ALIAS_MARK, SpragError } from "@sprag/core";
import type { Tables } from "./schema.js";

const hmac = (key: string | Uint8Array, text: string) => createHmac("sha256", key).update(text).digest();

/**
 * An erasure moves each row that a value was the key of to that value's alias, which is a keyed hash. A later call
 * brings the value itself, and so finds the row again. Nobody else can, without the key and a right guess.
 */
export class Aliases {
  /** Newest first. A key that rests on a `secretKey` which this process lacks is `undefined`. */
  readonly #keys: readonly (Uint8Array | undefined)[];

  constructor(
    readonly rows: readonly Tables["erasure_keys"][],
    private readonly secretKey?: string | Uint8Array,
  ) {
    this.#keys = rows
      .map(({ salt, with_secret }) => (with_secret ? secretKey && hmac(secretKey, salt) : Buffer.from(salt)))
      .map((key) => key || undefined)
      .reverse();
  }

  /** The same, for a ledger that now has these keys. */
  under(rows: Aliases["rows"]): Aliases {
    return new Aliases(rows, this.secretKey);
  }

  /** Whether anything may have been erased. */
  get inUse(): boolean {
    return this.#keys.length > 0;
  }

  /** Every alias that a key of an index may have, newest first. @throws SpragError `wrong_secret_key` */
  of(indexed: string): string[] {
    return this.#keys.map((key) => aliasUnder(key, indexed));
  }

  /** The alias that an erasure gives it now. */
  newest(indexed: string): string {
    return aliasUnder(this.#keys[0], indexed);
  }
}

function aliasUnder(key: Uint8Array | undefined, indexed: string): string {
  if (key) return ALIAS_MARK + hmac(key, indexed).toString("base64url", 0, 15);
  throw new SpragError(
    "wrong_secret_key",
    "This ledger keeps what was erased as hashes under its secretKey, and cannot match them without it. Pass secretKey, or set SPRAG_SECRET_KEY.",
  );
}
