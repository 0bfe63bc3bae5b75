import { errorText } from "@sprag/core";
import type { ChangeSummary, DeferredCall, State } from "../ledger/records.js";
import { kindOf, textContent } from "../resources/resource.js";
import type { Root } from "../root/root.js";
import { within } from "../system/deadline.js";
import type { CompiledContract } from "./compile.js";
import { type Evidence, safePath } from "./evidence.js";
import { newSecrets } from "./secrets.js";

const MAX_LISTED = 200;

export const labelOf = (resource: string, path?: string): string => (path ? `${resource}/${path}` : resource);

/** Holds what a run changed against the contract's paths, limits and scan. */
export async function inspectChanges(
  root: Root,
  contract: CompiledContract,
  { start, sealed }: { readonly start: State; readonly sealed: State },
  evidence: Evidence,
): Promise<ChangeSummary> {
  const listed: ChangeSummary["listed"][number][] = [];
  const total = { files: 0, bytes: 0 };
  for await (const [resource, change] of root.changes(start, sealed)) {
    const { path, before, after } = change;
    const [kind, label] = [kindOf(change), labelOf(resource, path)];
    const bytes = Math.max(before?.bytes ?? 0, after?.bytes ?? 0);
    total.files++;
    total.bytes += bytes;
    if (listed.length < MAX_LISTED) listed.push({ resource, path: safePath(path), kind, bytes });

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
  for (const [check, unit] of [
    ["maxChangedFiles", "files"],
    ["maxChangedBytes", "bytes"],
  ] as const) {
    const message = `The run changed ${total[unit]} ${unit}, and ${check} is ${contract[check]}. Change fewer.`;
    if (total[unit] > contract[check]) evidence.add({ code: "limit", check, message });
  }
  return { ...total, listed };
}

export async function inspectRequired(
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

export async function inspectCalls(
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
export async function runChecks(
  root: Root,
  contract: CompiledContract,
  sealed: State,
  evidence: Evidence,
  signal: AbortSignal | undefined,
): Promise<void> {
  for (const { name, timeoutMs, message, only, examine } of contract.checks) {
    const ending = await root.withCopy(
      sealed,
      ({ paths }) => within(timeoutMs, signal, (signal) => examine({ paths, signal })),
      only,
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
