import assert from "node:assert/strict";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openFirewall } from "@sprag/builtins";
import { A_FLAG, A_FUNCTION, checkOptions, type HistoryEvent, type JsonObject } from "@sprag/core";
import { type Firewall, owner } from "@sprag/firewall";
import type { LoadedPolicy } from "@sprag/policy";
import { verifyReceipt } from "@sprag/receipts";
import type { ConformanceCase } from "@sprag/runs";
import { HOST_POLICY, HOST_SCENARIOS, hostResult, type Scenario } from "./host-scenarios.js";

/** What a host is opened on. One in another process takes the two paths, and one in this process the objects. */
export interface HostSetup {
  readonly policy: string;
  readonly store: string;
  readonly loaded: LoadedPolicy;
  readonly firewall: Firewall;
  /** Runs `pay`, `read` or `shell`, and gives a result in MCP's form. It rejects when the reply is lost. */
  tool(name: string, args: unknown): Promise<JsonObject>;
}

export interface OpenHost {
  /**
   * Makes a model's call, in the default scope and always in the same mission. `id` recurs when a call is made again.
   * It gives what the model is told: an outcome, its `toToolResult`, or `passed` for the tool's own result.
   */
  call(call: { id: string; name: string; args: JsonObject }): Promise<{ status: string; replayed?: boolean }>;
  close?(): unknown;
}

/** How the suite opens a host, and the two ways in which hosts may differ. */
export interface HostSubject {
  open(setup: HostSetup): OpenHost | Promise<OpenHost>;
  /** It claims and records a tool in `pass` too, as `run` does. `begin` passes an allowed read with no record. */
  readonly governsReads?: boolean;
  /** It never hears that a reply was lost, as with a hook. The attempt is then `unknown` only once its lease ends. */
  readonly waitsForLease?: boolean;
}

/**
 * The scenarios that every host must pass, as cases for any test runner. Each has a policy file and a SQLite ledger of
 * its own, and checks after each call what the model was told, how often the tool ran and what was recorded.
 *
 * @example
 * const cases = hostConformance({ open: ({ policy, store, tool }) => startMyHost(policy, store, tool) });
 * for (const { name, run } of cases) test(name, run);
 *
 * @throws SpragError `invalid_argument`
 */
export function hostConformance(subject: HostSubject): ConformanceCase[] {
  const fields = { open: A_FUNCTION, governsReads: A_FLAG, waitsForLease: A_FLAG };
  checkOptions("hostConformance", subject, fields, ["open"]);
  return Object.entries(HOST_SCENARIOS).map(([name, scenario]) => ({
    name,
    async run() {
      const folder = await mkdtemp(join(tmpdir(), "sprag-conformance-"));
      await play(subject, scenario, folder).finally(() => rm(folder, { recursive: true, force: true }));
    },
  }));
}

const DAY_MS = 86_400_000;
const VERDICTS: Readonly<Record<string, string>> = {
  passed: "allow",
  unverified: "allow",
  pending: "ask",
  blocked: "block",
};

const textOf = (name: string, args: unknown) =>
  `${name} ${JSON.stringify(args, Object.keys(Object(args)).sort())}`;

async function play(subject: HostSubject, scenario: Scenario, folder: string): Promise<void> {
  const { mode, steps } = scenario;
  const [policy, store] = [join(folder, "sprag.json"), join(folder, "sprag.db")];
  await writeFile(policy, JSON.stringify({ ...HOST_POLICY, ...scenario.policy, mode }));
  const loaded = await (await import("@sprag/policy")).loadPolicy(policy);
  const ran: string[] = [];
  async function tool(name: string, args: unknown): Promise<JsonObject> {
    ran.push(textOf(name, args));
    if (Object(args).to === "lost") throw new Error("The connection was lost.");
    return hostResult(name, args);
  }

  const firewall = await openFirewall({ store, ...loaded });
  let host: OpenHost | undefined;
  try {
    host = await subject.open({ policy, store, loaded, firewall, tool });
    const newRecords = follow(firewall);
    const calls = steps.map(({ name, args }) => textOf(name, args));
    for (const [
      index,
      { name, args, verdict, outcome, recorded, whenPassed = [], answer },
    ] of steps.entries()) {
      const call = String(calls[index]);
      const check = (what: string, got: unknown, expected: unknown) => {
        const difference = `${JSON.stringify(got)}, and should be ${JSON.stringify(expected)}`;
        assert.deepEqual(got, expected, `At call ${index + 1} (${call}), ${what} ${difference}.`);
      };
      const { status, replayed } = Object(await host.call({ id: `call_${calls.indexOf(call)}`, name, args }));
      check("the tool's runs are", ran.splice(0), verdict === "allow" ? [call] : []);
      if (outcome) check("the outcome is", status, outcome);
      const told = outcome ? "allow" : (VERDICTS[status] ?? status);
      check("the verdict is", replayed && told === "allow" ? "replay" : told, verdict);

      const isLeased = verdict === "allow" && outcome === "unknown" && subject.waitsForLease;
      if (isLeased) {
        check("the record before the lease ends is", await newRecords(), recorded.slice(0, 1));
        const later = await openFirewall({ store, ...loaded, now: () => Date.now() + DAY_MS });
        await later.reconcile().finally(() => later.close());
      }
      const isPassed = verdict === "allow" && name === "read" && !subject.governsReads;
      check("the record is", await newRecords(), isPassed ? whenPassed : recorded.slice(isLeased ? 1 : 0));

      const ana = owner(firewall, "ana");
      for (const { id, digest } of answer ? await ana.pending() : [])
        await (answer === "deny" ? ana.deny(id, { digest, reason: "No." }) : ana.approve(id, { digest }));
      if (answer) await newRecords();
    }
  } finally {
    await Promise.resolve(host?.close?.()).finally(() => firewall.close());
  }
}

/** Gives a function that lists what the ledger has gained since it last looked. A run's own promotion is left out. */
function follow(firewall: Firewall): () => Promise<string[]> {
  const seen = new Set<number | string>();
  const promotions = new Set<string>();
  return async () => {
    const lines: string[] = [];
    for await (const event of firewall.history()) {
      if (event.type === "claimed" && event.effect.type.startsWith("sprag.")) promotions.add(event.attemptId);
      if (!seen.has(event.seq) && !promotions.has(Object(event).attemptId)) lines.push(lineFor(event));
      seen.add(event.seq);
    }
    for await (const receipt of firewall.receipts()) {
      if (seen.has(receipt)) continue;
      seen.add(receipt);
      const accept = ["verified", "unverified", "mismatch", "failed", "unknown"] as const;
      const { status, effect } = await verifyReceipt(receipt, { keys: await firewall.publicKeys(), accept });
      if (!effect.type.startsWith("sprag.")) lines.push(`receipt ${status}`);
    }
    return lines;
  };
}

function lineFor(event: HistoryEvent): string {
  const named = (kind: string, name?: string) => (name ? `${kind}:${name}` : kind);
  const codes = (reasons: readonly { code: string; name?: string }[] = []) =>
    reasons.map(({ code, name }) => named(code, name)).join(" ");
  if (event.type === "blocked") return `blocked ${codes(event.reasons)}`;
  if (event.type === "requested") return `requested ${codes(event.request.reasons)}`;
  if (event.type === "passed") return `passed despite ${codes(event.wouldHaveStopped)}`;
  if (event.type === "settled")
    return `settled ${event.status}${event.inputDiffered ? " inputDiffered" : ""}`;
  if (event.type !== "claimed") return event.type;
  const despite = codes(event.wouldHaveStopped);
  return `claimed ${named(event.authority.kind, Object(event.authority).name)}${despite && ` despite ${despite}`}`;
}
