import { ANYTHING, checkName, checkOptions, SpragError } from "@sprag/core";
import { history, meta, WHOLE_LEDGER } from "@sprag/ledger";
import { generateSigningKey, type Jwk, type PublicJwk, publicKeyOf } from "@sprag/receipts";
import type { Engine } from "./engine/engine.js";
import { engineOf, type Firewall } from "./firewall.js";
import { KEY_CHECK_MS } from "./keys/keyring.js";
import { readableSigner, writeKeyFile } from "./keys/signing-key.js";
import { isCurrent } from "./owners/roster.js";

const DAY_MS = 86_400_000;

export interface RotateOptions {
  /** The next key, of which only the public part is read. Unless set, the key beside a SQLite file is replaced. */
  readonly to?: Jwk;
  /** How long the present keys may still sign, for workers to be restarted: a minute or more, and a day unless set. */
  readonly graceMs?: number;
}

export interface Rotation {
  readonly current: PublicJwk;
  /** The keys that this rotation gave a `notAfter`. */
  readonly retired: readonly PublicJwk[];
}

/**
 * Lists a new signing key, and ends every other after a grace period. What those have signed still verifies.
 *
 * @example
 * const { current, retired } = await rotateKey(firewall, { to: nextPublicKey, graceMs: 3_600_000 });
 *
 * @throws SpragError `invalid_argument` where `to` is needed; `invalid_key`, also for a key that has ended before.
 */
export async function rotateKey(firewall: Firewall, options: RotateOptions = {}): Promise<Rotation> {
  checkOptions("rotateKey", options, {
    to: ANYTHING,
    graceMs: [
      "a minute or more, in whole milliseconds, since a running worker takes that long to notice",
      (value) =>
        Number.isSafeInteger(value) && Number(value) >= KEY_CHECK_MS && Number(value) <= 3650 * DAY_MS,
    ],
  });
  const engine = engineOf(firewall);
  const { to, graceMs = DAY_MS } = options;
  const next = to === undefined ? generateSigningKey() : to;
  const current = publicKeyOf(next, "The next key");
  const latest = await latestTime(engine);

  const { file, ...rotation } = await engine.write(WHOLE_LEDGER, async (tx) => {
    const keys = await meta.publicKeys<PublicJwk>(tx);
    if (keys.some((key) => key.kid === current.kid && !isCurrent(key)))
      throw new SpragError(
        "invalid_key",
        `The key ${current.kid} was rotated out or revoked. Generate a new one.`,
      );
    const file = to === undefined ? ownKeyFile(engine, keys) : undefined;
    const notAfter = Math.max(tx.now, latest) + graceMs;
    const retired = keys
      .filter((key) => key.kid !== current.kid && isCurrent(key))
      .map((key) => ({ ...key, notAfter }));
    for (const key of retired) await meta.updatePublicKey(tx, key);
    await meta.addPublicKey(tx, current);
    return { current, retired, file };
  });
  // The file never holds a key that is not listed yet, or one that a later rotation has already ended.
  await engine.write(WHOLE_LEDGER, async (tx) => {
    const listed = (await meta.publicKeys<PublicJwk>(tx)).find(({ kid }) => kid === current.kid);
    if (file !== undefined && listed && isCurrent(listed)) writeKeyFile(file, next);
    await engine.keyring.refresh(tx);
  });
  return rotation;
}

/** A worker's clock may be ahead of this one, and no receipt that exists may fall outside its key's time. */
async function latestTime(engine: Engine): Promise<number> {
  let latest = 0;
  for (const scope of await engine.read(WHOLE_LEDGER, history.scopes)) {
    const last = await engine.read(scope, (tx) => history.get(tx, tx.nextSeq - 1));
    latest = Math.max(latest, last?.at ?? 0);
  }
  return latest;
}

function ownKeyFile({ store }: Engine, keys: readonly PublicJwk[]): string {
  const own = readableSigner(store)?.publicKey.kid;
  if (typeof store.keyHome === "object" && keys.some(({ kid }) => kid === own)) return store.keyHome.file;
  throw new SpragError(
    "invalid_argument",
    "This ledger has no key file of its own that this process can read. Make a key with `sprag keys generate`, and pass it as `to` or --to FILE.",
  );
}

/**
 * Marks a signing key as stolen. Verifiers who take `publicKeys()` afresh then refuse all that it has ever signed,
 * and workers stop signing with it within a minute. It cannot be undone.
 *
 * @example
 * await revokeKey(firewall, kid);
 *
 * @throws SpragError `not_found`
 */
export async function revokeKey(firewall: Firewall, kid: string): Promise<PublicJwk> {
  checkName("revokeKey", "kid", kid);
  const engine = engineOf(firewall);
  const revoked = await engine.write(WHOLE_LEDGER, async (tx) => {
    const key = (await meta.publicKeys<PublicJwk>(tx)).find((listed) => listed.kid === kid);
    if (!key)
      throw new SpragError(
        "not_found",
        `This ledger has no signing key ${kid}. \`sprag keys list\` shows those it has.`,
      );
    const ended = { ...key, revokedAt: key.revokedAt ?? tx.now };
    await meta.updatePublicKey(tx, ended);
    return ended;
  });
  await engine.read(WHOLE_LEDGER, (tx) => engine.keyring.refresh(tx));
  return revoked;
}
