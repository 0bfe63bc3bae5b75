import { errorText } from "@sprag/core";
import type { ChangeSummary, DeferredCall, RunRecord, State } from "../ledger/records.js";
import { bufferOf, type Content, kindOf, textContent } from "../resources/resource.js";
import { labelOf, type Root, snapshotIn } from "../root/root.js";
import { within } from "../system/deadline.js";
import type { CompiledContract } from "./compile.js";
import { type Evidence, safePath } from "./evidence.js";
import { newEscapes } from "./links.js";
import { newSecrets } from "./secrets.js";

export const MAX_LISTED = 200;
const MAX_MERGED_BYTES = 64 * 1024 * 1024;
/** How each built-in resource's merge opens a conflict. */
const MARKER = /^<{7} (?:accepted|[0-9a-f]{40,64})\b/m;

/** A change of state, and what is known of the run that made it. */
interface Outcome extends Pick<RunRecord, "start" | "parent" | "imported" | "isolation" | "deferred"> {
  readonly sealed: State;
  /** Whether the run has passed as it was, and this is its merge with a later state. */
  readonly isMerged?: boolean;
}

/** Holds an outcome against the contract, and gives what it changed. An import is the user's own, and is only listed. */
export async function inspect(
  root: Root,
  contract: CompiledContract,
  outcome: Outcome,
  evidence: Evidence,
  signal: AbortSignal | undefined,
): Promise<ChangeSummary> {
  const { changes, relinked } = await summarise(root, outcome);
  if (outcome.imported) return changes;
  await inspectLinks(root, outcome, relinked, evidence);
  // A check would follow a symlink out of the candidate, or judge work that was cut short.
  const isWhole = evidence.isEmpty;
  await inspectChanges(root, contract, outcome, evidence);
  inspectLimits(contract, changes, evidence);
  await inspectRequired(root, contract, outcome.sealed, evidence);
  if (!outcome.isMerged) {
    await inspectHistory(root, contract, outcome, evidence);
    await inspectCalls(contract, outcome.deferred, evidence);
  }
  if (isWhole) await runChecks(root, contract, outcome, evidence, signal);
  return changes;
}

/** `relinked` are the resources in which a symlink may lead somewhere new. */
async function summarise(root: Root, { start, sealed }: Outcome) {
  const listed: ChangeSummary["listed"][number][] = [];
  const total = { files: 0, bytes: 0 };
  const relinked = new Set<string>();
  for await (const [resource, change] of root.changes(start, sealed)) {
    const { path, before, after } = change;
    const bytes = Math.max(before?.bytes ?? 0, after?.bytes ?? 0);
    total.files++;
    total.bytes += bytes;
    if (listed.length < MAX_LISTED)
      listed.push({ resource, path: safePath(path), kind: kindOf(change), bytes });
    if (after?.form === "link" || (before?.form !== undefined && before.form !== after?.form))
      relinked.add(resource);
  }
  return { changes: { ...total, listed }, relinked };
}

async function inspectLinks(
  root: Root,
  { start, sealed }: Outcome,
  relinked: ReadonlySet<string>,
  evidence: Evidence,
) {
  for (const member of root.members.filter(({ name }) => relinked.has(name))) {
    const resource = member.name;
    for (const [path, target] of await newEscapes(member, start, sealed)) {
      const message = `${labelOf(resource, path)}: It is a symlink to ${target}, which leaves the candidate. Remove it, or point it inside with a relative path.`;
      evidence.add({ code: "unsealable", check: "seal", resource, path, message });
    }
  }
}

async function hasMarkers(content: Content | undefined): Promise<boolean> {
  return (
    (content?.bytes ?? 0) <= MAX_MERGED_BYTES && MARKER.test((await bufferOf(content)).toString("latin1"))
  );
}

/** Holds each change against the contract's paths and its scan. */
async function inspectChanges(root: Root, contract: CompiledContract, outcome: Outcome, evidence: Evidence) {
  for await (const [resource, change] of root.changes(outcome.start, outcome.sealed)) {
    const { path, before, after } = change;
    const [kind, label] = [kindOf(change), labelOf(resource, path)];
    if (outcome.parent !== undefined && (await hasMarkers(after)) && !(await hasMarkers(before))) {
      const message = `${label} still has conflict markers. Merge the two changes between them.`;
      evidence.add({ code: "conflict", check: "merge", resource, path, message });
    }
    // A link in a folder's place decides what is found beneath that name.
    const redirects =
      [before?.form, after?.form].includes("link") && contract.leadsToProtected(resource, path);
    if (redirects || contract.isProtected(resource, path)) {
      const what = redirects ? "a symlink on the way to a protected path" : "protected";
      const message = `${label} is ${what}, and was ${kind}. ${before ? "Put it back as it was." : "Remove it."}`;
      evidence.add({ code: "protected_path", check: "protectedPaths", resource, path, message });
    }
    if (!contract.isScanned(resource, path)) continue;
    for (const { kind, line } of await newSecrets(before, after)) {
      const message = `${label} has ${kind}, on line ${line}. Remove it.`;
      evidence.add({ code: "secret", check: "secrets", resource, path, message });
    }
    for (const { kind } of before ? [] : await newSecrets(undefined, textContent(path)))
      evidence.add({
        code: "secret",
        check: "secrets",
        resource,
        path,
        message: `${label} has ${kind} in its name.`,
      });
  }
}

function inspectLimits(contract: CompiledContract, total: ChangeSummary, evidence: Evidence): void {
  for (const [check, unit] of [
    ["maxChangedFiles", "files"],
    ["maxChangedBytes", "bytes"],
  ] as const) {
    const message = `The run changed ${total[unit]} ${unit}, and ${check} is ${contract[check]}. Change fewer.`;
    if (total[unit] > contract[check]) evidence.add({ code: "limit", check, message });
  }
}

/** A run's commits go to the project with it, so a secret must be in none of them. */
async function inspectHistory(
  root: Root,
  contract: CompiledContract,
  { start, sealed }: Outcome,
  evidence: Evidence,
): Promise<void> {
  for (const { name, resource, site } of root.members) {
    const history = resource.files?.history?.(snapshotIn(start, name), snapshotIn(sealed, name), site);
    for await (const { path, before, after } of history ?? []) {
      if (!contract.isScanned(name, path)) continue;
      for (const { kind } of await newSecrets(before, after)) {
        const message = `A commit has ${kind} in ${path ? labelOf(name, path) : "its message"}. Take the commits back with "git reset sprag-start", and leave it out.`;
        evidence.add({ code: "secret", check: "secrets", resource: name, path, message });
      }
    }
  }
}

async function inspectRequired(
  root: Root,
  contract: CompiledContract,
  sealed: State,
  evidence: Evidence,
): Promise<void> {
  let missing = contract.required;
  if (missing.length === 0) return;
  for await (const [resource, { path }] of root.changes(null, sealed)) {
    missing = missing.filter(({ covers }) => !covers(resource, path));
    if (missing.length === 0) return;
  }
  for (const { pattern: path } of missing)
    evidence.add({
      code: "required_path",
      check: "requiredPaths",
      path,
      message: `${path} is required. Add it.`,
    });
}

async function inspectCalls(
  contract: CompiledContract,
  calls: readonly DeferredCall[],
  evidence: Evidence,
): Promise<void> {
  for (const [index, { tool, args }] of calls.entries()) {
    if (!contract.isScanned("outbox", tool)) continue;
    for (const { kind } of await newSecrets(undefined, textContent(JSON.stringify(args)))) {
      const message = `Deferred call ${index + 1}, of ${tool}, has ${kind} in its arguments. Leave it out.`;
      evidence.add({ code: "secret", check: "secrets", message });
    }
  }
}

/** Gives each check a copy of its own, so that every one sees exactly what was sealed. */
async function runChecks(
  root: Root,
  contract: CompiledContract,
  { sealed, isolation }: Outcome,
  evidence: Evidence,
  signal: AbortSignal | undefined,
): Promise<void> {
  for (const { name, timeoutMs, message, only, examine } of contract.checks) {
    root.progress?.(`Checking "${name}"`);
    const ending = await root.withCopy(
      sealed,
      ({ paths, run }) => within(timeoutMs, signal, (signal) => examine({ paths, signal }, run)),
      { only, isolation },
    );
    if (ending.ended === "aborted") return;
    const failure =
      ending.ended === "returned"
        ? ending.value
        : {
            problem:
              ending.ended === "threw"
                ? `threw: ${errorText(ending.error)}`
                : `timed out after ${timeoutMs} ms.`,
          };
    if (!failure) continue;
    evidence.add({
      code: "check",
      check: name,
      resource: only,
      message: `${message === undefined ? "" : `${message} `}The check "${name}" ${failure.problem}`,
      output: failure.output,
    });
  }
}
