import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { errorText, SpragError } from "@sprag/core";
import type { Store } from "@sprag/ledger";
import { generateSigningKey, type Jwk, type PublicJwk, type Signer, signerOf } from "@sprag/receipts";

/**
 * The key that a store keeps for itself, made if it is missing. Call it with the ledger locked, so that
 * workers which start together agree on one key. `listed` are the keys that the ledger's verifiers trust.
 */
export function ownSigner({ keyHome }: Store, listed: readonly PublicJwk[]): Signer | undefined {
  if (keyHome === undefined) return undefined;
  if (keyHome === "memory") return signerOf(generateSigningKey(), "A new key");
  const { file } = keyHome;
  if (!existsSync(file)) {
    writeKeyFile(file, generateSigningKey());
    if (listed.length > 0)
      process.emitWarning(
        `The key file ${file} was missing, so a new key signs from now on. Verifiers need the ledger's public keys again.`,
        "SpragWarning",
      );
    return readSigner(file);
  }
  const signer = readSigner(file);
  if (listed.length === 0 || listed.some(({ kid }) => kid === signer.publicKey.kid)) return signer;
  throw new SpragError(
    "invalid_key",
    `The key file ${file} holds a key that this ledger has never had. Restore the right file. If you replaced it yourself, run \`sprag keys rotate --to ${file}\`.`,
  );
}

export function writeKeyFile(file: string, key: Jwk): void {
  onKeyFile(file, () => {
    // Renamed into place, so that a crash never leaves half a key.
    const draft = `${file}.${crypto.randomUUID()}`;
    writeFileSync(draft, `${JSON.stringify(key)}\n`, { mode: 0o600, flag: "wx", flush: true });
    renameSync(draft, file);
  });
}

/** The store's key if this process may read it. An owner's process needs none: its receipts are signed later. */
export function readableSigner({ keyHome }: Store): Signer | undefined {
  if (typeof keyHome !== "object") return undefined;
  try {
    return readSigner(keyHome.file);
  } catch (error) {
    const { code } = Object(error instanceof SpragError ? error.cause : undefined);
    if (code === "ENOENT" || code === "EACCES") return undefined;
    throw error;
  }
}

function readSigner(file: string): Signer {
  const text = onKeyFile(file, () => new TextDecoder().decode(readFileSync(file)));
  try {
    return signerOf(JSON.parse(text), `The key file ${file}`);
  } catch (error) {
    // The parser's own message would quote the key.
    if (error instanceof SyntaxError)
      throw new SpragError("invalid_key", `The key file ${file} is not JSON. Restore it from a backup.`);
    throw error;
  }
}

function onKeyFile<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    const message = `The key file ${file} cannot be used: ${errorText(cause)}. Mend its permissions, or pass signingKey.`;
    throw new SpragError("signer_unavailable", message, { cause });
  }
}
