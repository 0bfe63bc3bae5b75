import { type Runtime, SpragError } from "@sprag/core";
import { Registry, secretKeyId } from "@sprag/effects";
import { type CompiledPolicy, compilePolicy, refuseProblems, unsignedApprovers } from "@sprag/kernel";
import { meta, openStore, Store, WHOLE_LEDGER } from "@sprag/ledger";
import type { PublicJwk, Signer } from "@sprag/receipts";
import { hostSignerOf } from "../keys/host-signer.js";
import { barToSigning, Keyring } from "../keys/keyring.js";
import { ownSigner, readableSigner } from "../keys/signing-key.js";
import { PinnedOwners } from "../owners/pin.js";
import { checkOwners } from "../owners/roster.js";
import { fileUnderNewDefinitions } from "./definitions.js";
import { Engine } from "./engine.js";
import type { Extensions } from "./extensions.js";
import { checkFirewallOptions, type FirewallOptions } from "./options.js";
import { checkOriginParams } from "./origin-params.js";
import { greetPolicy } from "./policy-version.js";
import { indexEarlierHistory } from "./reindex.js";
import { Sources, usesSources } from "./sources.js";

/** Checks everything that needs no store first, so that a bad policy never creates or changes a file. */
export async function startEngine(
  options: FirewallOptions,
  runtime: Runtime,
  extensions: Extensions,
): Promise<Engine> {
  checkFirewallOptions(options);
  const { store: given, ledgerId, secretKey } = options;
  const registry = new Registry([
    ...(options.effects ?? []),
    ...extensions.localEffects.map(({ definition }) => definition),
  ]);
  const policy = compilePolicy(options.policy === undefined ? {} : options.policy, registry.types);
  checkOriginParams(policy, registry);
  if (registry.hasSecrets && secretKey === undefined) {
    throw new SpragError("invalid_argument", "An effect has secret params, so openFirewall needs secretKey.");
  }
  const hostSigner = hostSignerOf(options, runtime);
  const hostOwners = options.owners === undefined ? undefined : checkOwners(options.owners);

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
    const owners = new PinnedOwners({ id: store.id, nonce: () => runtime.id("ans") }, hostOwners);
    const held = await register(store, options, policy, hostSigner, owners);
    if (secretKey) store.useSecretKey(secretKey);
    const keyring = new Keyring(runtime, held, hostSigner ? undefined : store);
    warnOfQuorums(policy, owners);
    const engine = new Engine(options, runtime, store, registry, extensions, policy, keyring, owners);
    if (usesSources(policy)) engine.sources = await Sources.open(store, runtime, policy.origins.length > 0);
    await indexEarlierHistory(engine);
    await fileUnderNewDefinitions(engine);
    return engine;
  } catch (error) {
    if (ownsStore) await store.close();
    throw error;
  }
}

/** Records this worker's owners, secret key and public key in the ledger, and gives its key. */
async function register(
  store: Store,
  options: FirewallOptions,
  policy: CompiledPolicy,
  hostSigner: Signer | undefined,
  owners: PinnedOwners,
): Promise<{ signer: Signer; listed: PublicJwk } | undefined> {
  const { effects, secretKey, now } = options;
  const among = (keys: readonly PublicJwk[], signer: Signer | undefined) => {
    const listed = keys.find(({ kid }) => kid === signer?.publicKey.kid);
    return signer && listed && { signer, listed };
  };
  // A process that only answers and inspects must not add a key of its own to those that verifiers trust.
  if (!effects && !options.policy && !secretKey && !hostSigner) {
    if (options.owners) await store.write(WHOLE_LEDGER, (tx) => owners.establish(tx));
    const [keys] = await store.read(WHOLE_LEDGER, (tx) =>
      Promise.all([meta.publicKeys<PublicJwk>(tx), owners.recordsIn(tx)]),
    );
    const signer = readableSigner(store);
    if (keys.length > 0) return among(keys, signer);
  }
  return store.write(WHOLE_LEDGER, async (tx) => {
    await owners.establish(tx);
    if (owners.known)
      refuseProblems(unsignedApprovers(options.policy ?? {}, Object.keys(owners.known.owners)));
    const keyId = secretKey && secretKeyId(secretKey);
    if (keyId && (await meta.pinSecretKey(tx, keyId)) !== keyId) {
      throw new SpragError(
        "wrong_secret_key",
        "This ledger was written with another secretKey. Under a new one, its denials and replays would stop matching.",
      );
    }
    if (options.policy || effects) await greetPolicy(tx, policy);
    const signer = hostSigner ?? ownSigner(store, await meta.publicKeys<PublicJwk>(tx));
    if (signer) await meta.addPublicKey(tx, signer.publicKey);
    const held = among(await meta.publicKeys<PublicJwk>(tx), signer);
    if (held?.listed.notAfter !== undefined || held?.listed.revokedAt !== undefined)
      refuseEnded(held.listed, now?.() ?? tx.now);
    return held;
  });
}

function refuseEnded(key: PublicJwk, now: number): void {
  const bar = barToSigning(key, now);
  if (!bar) return;
  throw new SpragError(
    key.revokedAt === undefined ? "key_not_valid" : "key_revoked",
    `The signing key ${key.kid} ${bar}. Pass the current signingKey, or make one with \`sprag keys rotate\`.`,
  );
}

/** Such a rule fails closed, so it need not stop the other calls. */
function warnOfQuorums({ rules }: CompiledPolicy, { known }: PinnedOwners): void {
  const count = known ? Object.keys(known.owners).length : Number.POSITIVE_INFINITY;
  for (const { name, quorum } of rules.filter(({ quorum = 1 }) => quorum > count)) {
    const message = `The rule "${name}" needs ${quorum} owners, and the ledger has ${count}. Its requests can never be approved.`;
    process.emitWarning(message, "SpragWarning");
  }
}
