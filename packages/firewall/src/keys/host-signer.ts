import { isObject, type Runtime, SpragError, withinTime } from "@sprag/core";
import { type ExternalKey, remoteSignerOf, type Signer, signerOf } from "@sprag/receipts";

const USUAL_TIMEOUT_MS = 5000;

/**
 * The signer of the host's `signingKey`. One that is held elsewhere gets a deadline.
 *
 * @throws SpragError `invalid_key`
 */
export function hostSignerOf(
  {
    signingKey,
    signerTimeoutMs = USUAL_TIMEOUT_MS,
  }: { readonly signingKey?: unknown; readonly signerTimeoutMs?: number },
  runtime: Runtime,
): Signer | undefined {
  if (signingKey === undefined) return undefined;
  if (!isObject(signingKey) || !("sign" in signingKey || "publicKey" in signingKey))
    return signerOf(signingKey, "signingKey");
  if (typeof signingKey.sign !== "function")
    throw new SpragError(
      "invalid_key",
      "signingKey must be a private JWK, or { publicKey, sign } with a function.",
    );

  const remote = remoteSignerOf(signingKey as unknown as ExternalKey, "signingKey");
  return {
    ...remote,
    sign: (message) =>
      withinTime(runtime, remote.sign(message), { ms: signerTimeoutMs }, () => {
        throw new SpragError("signer_unavailable", `signingKey did not sign within ${signerTimeoutMs} ms.`);
      }),
  };
}
