import { durationMs } from "@sprag/core";
import type { Admins, CompiledPolicy } from "@sprag/kernel";
import { gauges, meta, type Transaction } from "@sprag/ledger";

/** A version counts from the first call that is decided under it, so that a worker which only opens stops no other. */
export async function adoptPolicy(tx: Transaction, policy: CompiledPolicy): Promise<void> {
  await meta.raisePolicyVersion(tx, policy.version);
  await meta.setAdmins(tx, policy.admins);
  await declareGauges(tx, policy);
}

/** Tells a worker that opens with an outdated policy, and shows the figures of one that is current. */
export async function greetPolicy(tx: Transaction, policy: CompiledPolicy): Promise<void> {
  const { version } = policy;
  const current = tx.highestPolicyVersion;
  if (version === current || current === 0) {
    await declareGauges(tx, policy);
    // Only a new version may do away with the admins, so that a looser policy cannot by opening the ledger.
    if (policy.admins) await meta.setAdmins(tx, policy.admins);
  }
  if (version >= current) return;
  process.emitWarning(
    `This worker has policy version ${version}, and calls have been decided under ${current}, so each of its calls will be blocked. After a rollback, an owner runs \`sprag policy-version ${version}\`.`,
    "SpragWarning",
  );
}

/** The admins of this process's policy, unless it has none or is not the current one. Then they are the ledger's. */
export async function adminsIn(tx: Transaction, policy: CompiledPolicy): Promise<Admins> {
  return (
    (policy.version === tx.highestPolicyVersion && policy.admins) ||
    ((await meta.admins(tx)) ?? policy.admins)
  );
}

/** Records the figures of a policy's limits and breakers, so that a process with no policy can show them. */
async function declareGauges(tx: Transaction, policy: CompiledPolicy): Promise<void> {
  for (const { name, max, window } of policy.limits) {
    const fixed = typeof max === "number" ? max : undefined;
    await gauges.declare(tx, "limit", { name, max: fixed, windowMs: durationMs(window) });
  }
  for (const { name, failures, coolDown } of policy.breakers)
    await gauges.declare(tx, "breaker", { name, threshold: failures, coolDownMs: durationMs(coolDown) ?? 0 });
}
