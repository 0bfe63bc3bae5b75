import { type Runtime, SpragError } from "@sprag/core";
import { secretKeyId } from "@sprag/effects";
import { compilePolicy } from "@sprag/kernel";
import { meta, openStore, Store, WHOLE_LEDGER } from "@sprag/ledger";
import { type Signer, signerOf } from "@sprag/receipts";
import { Engine } from "../engine.js";
import { PORTFOLIO_EFFECTS } from "../portfolio/effects.js";
import { RUN_EFFECTS } from "../runs/index.js";
import { checkOptions, type FirewallOptions } from "./options.js";
import { Registry } from "./registry.js";
import { ownSigner, readableSigner } from "./signing-key.js";

const LOCAL_EFFECTS = [...PORTFOLIO_EFFECTS, ...RUN_EFFECTS];

/** Checks everything that needs no store first, so that a bad policy never creates or changes a file. */
export async function startEngine(options: FirewallOptions, runtime: Runtime): Promise<Engine> {
  checkOptions(options);
  const { store: given, ledgerId, secretKey, signingKey } = options;
  const registry = new Registry([
    ...(options.effects ?? []),
    ...LOCAL_EFFECTS.map(({ definition }) => definition),
  ]);
  const policy = compilePolicy(options.policy === undefined ? {} : options.policy, registry.types);
  if (registry.hasSecrets && secretKey === undefined) {
    throw new SpragError("invalid_argument", "An effect has secret params, so openFirewall needs secretKey.");
  }
  const hostSigner = signingKey === undefined ? undefined : signerOf(signingKey, "signingKey");

  const ownsStore = typeof given === "string";
  const store = ownsStore ? await openStore(given, { create: ledgerId === undefined }, runtime) : given;
  if (!(store instanceof Store))
    throw new SpragError("invalid_argument", "store is not a Ledger. Open one with openLedger.");
  try {
    if (ledgerId !== undefined && store.id !== ledgerId) {
      throw new SpragError(
        "wrong_ledger",
        `${store.dialect.label} is the ledger ${store.id}, not ${ledgerId}. Restore the right one.`,
      );
    }
    const signer = await register(store, options, policy.version, hostSigner);
    const locals = new Map(LOCAL_EFFECTS.map((local) => [local.definition.type, local]));
    return new Engine({ options, runtime, store, ownsStore, registry, locals, policy, signer });
  } catch (error) {
    if (ownsStore) await store.close();
    throw error;
  }
}

/** Records this worker's policy version, secret key and public key in the ledger, and gives its signer. */
async function register(
  store: Store,
  { effects, policy, secretKey }: FirewallOptions,
  policyVersion: number,
  hostSigner: Signer | undefined,
): Promise<Signer | undefined> {
  // A process that only answers and inspects must not add a key of its own to those that verifiers trust.
  if (!effects && !policy && !secretKey && !hostSigner) {
    const keys = await store.read(WHOLE_LEDGER, (tx) => meta.publicKeys<{ kid: string }>(tx));
    const signer = readableSigner(store);
    if (keys.length > 0) return keys.some(({ kid }) => kid === signer?.publicKey.kid) ? signer : undefined;
  }
  return store.write(WHOLE_LEDGER, async (tx) => {
    const keyId = secretKey && secretKeyId(secretKey);
    if (keyId && (await meta.pinSecretKey(tx, keyId)) !== keyId) {
      throw new SpragError(
        "wrong_secret_key",
        "This ledger was written with another secretKey. Under a new one, its denials and replays would stop matching.",
      );
    }
    await meta.raisePolicyVersion(tx, policyVersion);
    const signer = hostSigner ?? ownSigner(store);
    if (signer) await meta.addPublicKey(tx, signer.publicKey);
    return signer;
  });
}
