import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Command } from "commander";
import { bundle, type Removal } from "./bundle.js";
import { runChaos } from "./run.js";

interface Safeguard extends Removal {
  readonly name: string;
  /** The check that must fail without it. Any other failure proves nothing about that check. */
  readonly check: string;
  /** The simulation runs on SQLite, so this one needs a chaos run. */
  readonly postgres?: true;
}

const SAFEGUARDS: readonly Safeguard[] = [
  {
    name: "the scope lock on SQLite",
    check: "isolation",
    file: "packages/ledger/src/sqlite/dialect.ts",
    find: '["begin immediate"]',
    replace: '["begin"]',
  },
  {
    name: "the scope lock on PostgreSQL",
    check: "isolation",
    file: "packages/ledger/src/postgres/locks.ts",
    find: '"hashtextextended($1, hashtext($2))"',
    replace: '"hashtextextended($1, hashtext($2)) # pg_backend_pid()"',
    postgres: true,
  },
  {
    name: "the target version check",
    check: "stale_read",
    file: "packages/firewall/src/call/claim.ts",
    find: "hasMoved(noted, prior)",
    replace: "false",
  },
  {
    name: "the settlement compare-and-swap",
    check: "superseded",
    file: "packages/firewall/src/call/settle.ts",
    find: "if (!isCurrent)",
    replace: "if (false)",
  },
  {
    name: "the denial check at the claim",
    check: "denial",
    file: "packages/kernel/src/checks/denials.ts",
    find: "covers({ effect: denied, cover: denial.cover }, effect)",
    replace: "false",
  },
  {
    name: "the look-up of an unconfirmed claim",
    check: "durable_claim",
    file: "packages/firewall/src/call/claim.ts",
    find: "found?.status === status && found.worker === worker",
    replace: "true",
  },
  {
    name: "the key's replay",
    check: "at_most_once",
    file: "packages/kernel/src/identity.ts",
    find: 'if (own) return { is: "replay", attempt: own };',
    replace: "",
  },
  {
    name: "the doubt about a resent attempt",
    check: "failed_applied",
    file: "packages/verifier/src/conclude.ts",
    find: "if (resent)",
    replace: "if (false)",
  },
  {
    name: "the doubt about a read beside another attempt",
    check: "verified",
    file: "packages/verifier/src/conclude.ts",
    find: "&& alone",
    replace: "",
  },
  {
    name: "the reserving of limits",
    check: "overdrawn",
    file: "packages/firewall/src/holds/limits.ts",
    find: "await limits.reserve(",
    replace: "void (",
  },
  {
    name: "the counting of a grant's uses",
    check: "overdrawn",
    file: "packages/firewall/src/holds/authority.ts",
    find: "await grants.use(",
    replace: "void (",
  },
  {
    name: "the consuming of states",
    check: "overdrawn",
    file: "packages/firewall/src/holds/holds.ts",
    find: "await statesHold.take(",
    replace: "void (",
  },
  {
    name: "the charging of allowances",
    check: "overdrawn",
    file: "packages/firewall/src/holds/holds.ts",
    find: "await allowances.take(",
    replace: "void (",
  },
  {
    name: "the spending of approvals",
    check: "overdrawn",
    file: "packages/firewall/src/holds/authority.ts",
    find: 'spent ? "spent"',
    replace: 'spent ? "approved"',
  },
  {
    name: "the keeping of an approval",
    check: "lost_answer",
    file: "packages/firewall/src/actions/answers.ts",
    find: "await requests.save(tx, answered);",
    replace: "await requests.save(tx, { ...answered, status: 'withdrawn' });",
  },
  {
    name: "the link between receipts",
    check: "chain",
    file: "packages/firewall/src/call/receipt.ts",
    find: "head?.hash ?? null",
    replace: "null",
  },
  {
    name: "the scrubbing of errors",
    check: "secret",
    file: "packages/firewall/src/call/read-back.ts",
    find: "scrubber.text(errorText(error))",
    replace: "errorText(error)",
  },
  {
    name: "the breaker on a resend",
    check: "breaker",
    file: "packages/kernel/src/checks/breakers.ts",
    find: 'appliesTo: ["new", "resend"]',
    replace: 'appliesTo: ["new"]',
  },
  {
    name: "the breaker's single trial",
    check: "breaker",
    file: "packages/firewall/src/holds/breakers.ts",
    find: "await breakers.startTrial(",
    replace: "void (",
  },
  {
    name: "the steps on a resend",
    check: "precondition",
    file: "packages/kernel/src/checks/steps.ts",
    find: 'appliesTo: ["new", "resend"]',
    replace: 'appliesTo: ["new"]',
  },
  {
    name: "the waiting check",
    check: "waiting",
    file: "packages/kernel/src/checks/waiting.ts",
    find: 'appliesTo: ["new"]',
    replace: "appliesTo: []",
  },
  {
    name: "the policy version",
    check: "policy_version",
    file: "packages/kernel/src/checks/versions.ts",
    find: "policyVersion > policy.version",
    replace: "false",
  },
  {
    name: "the signature on an approval",
    check: "signature",
    file: "packages/firewall/src/owners/signed.ts",
    find: "    const genuine = listOf(row.approvals)",
    replace: '    if (status === "approved") return row;\n    const genuine = listOf(row.approvals)',
  },
  {
    name: "the signature on a grant",
    check: "signature",
    file: "packages/firewall/src/owners/filing.ts",
    find: "await usableGrant(owners, id, tx.now)",
    replace: "(await grants.get(tx, id))?.grant",
  },
  {
    name: "the record of a refused read",
    check: "passed_read",
    file: "packages/firewall/src/call/run.ts",
    find: "  const ticket = {",
    replace: '  if (early?.action === "block") return { status: "blocked", ...early };\n  const ticket = {',
  },
  {
    name: "the owner for an opaque effect",
    check: "opaque",
    file: "packages/kernel/src/checks/opaque.ts",
    find: "call.effect.opaque === true",
    replace: "false",
  },
  {
    name: "the mark of observe mode",
    check: "observe",
    file: "packages/firewall/src/call/record.ts",
    find: "wouldHaveStopped.length > 0",
    replace: "false",
  },
  {
    name: "owners' denials in observe mode",
    check: "denial",
    file: "packages/kernel/src/checks/denials.ts",
    find: 'appliesTo: ["new", "resend"],',
    replace: 'appliesTo: ["new", "resend"], byPolicy: true,',
  },
  {
    name: "the claim's fence in finish",
    check: "superseded",
    file: "packages/firewall/src/call/handoff.ts",
    find: 'status: "running", fence, worker',
    replace: 'status: "running", worker',
  },
  {
    name: "the key of a deferred call",
    check: "outbox",
    file: "packages/runs/src/ledger/outbox.ts",
    // biome-ignore lint/suspicious/noTemplateCurlyInString: It is source text.
    find: ", `${run.id}/${index}`)",
    replace: ")",
  },
];

/** The first violation of the safeguard's check in 2,000 histories without it. */
async function bySimulation(safeguard: Safeguard): Promise<string | undefined> {
  const scratch = mkdtempSync(join(tmpdir(), "sprag-removal-"));
  try {
    const program = await bundle("test/simulation/main.ts", scratch, safeguard);
    const child = spawn(process.execPath, [program, "--seeds", "2000"], {
      env: { TMPDIR: scratch },
      stdio: ["ignore", "pipe", "inherit"],
    });
    const exited = once(child, "exit");
    let caught: string | undefined;
    for await (const line of createInterface(child.stdout)) {
      if (!line.startsWith(`VIOLATION ${safeguard.check}:`)) continue;
      caught ??= line;
      child.kill();
    }
    await exited;
    return caught;
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

async function byChaos(safeguard: Safeguard): Promise<string | undefined> {
  const { violation } = await runChaos({ store: "postgres", kills: 100, seconds: 60, removal: safeguard });
  return violation?.check === safeguard.check
    ? `VIOLATION ${violation.check}: ${violation.message}`
    : undefined;
}

const command = new Command("npm run removals --")
  .description("Leaves out one safeguard at a time, and fails unless its check does.")
  .argument("[names...]", "only the safeguards whose names contain one of these")
  .parse();
const matches = ({ name }: Safeguard, part: string) => name.toLowerCase().includes(part.toLowerCase());
for (const part of command.args) {
  if (!SAFEGUARDS.some((safeguard) => matches(safeguard, part)))
    command.error(
      `No safeguard's name contains "${part}". They are:\n${SAFEGUARDS.map(({ name }) => name).join("\n")}`,
    );
}

for (const safeguard of SAFEGUARDS) {
  if (command.args.length > 0 && !command.args.some((part) => matches(safeguard, part))) continue;
  const caught = await (safeguard.postgres ? byChaos : bySimulation)(safeguard);
  console.log(
    `Without ${safeguard.name}:\n  ${caught ?? `MISSED: the check "${safeguard.check}" did not fail`}`,
  );
  if (!caught) process.exitCode = 1;
}
