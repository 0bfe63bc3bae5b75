import { systemRuntime } from "@sprag/core";
import { auditOwners } from "@sprag/firewall";
import { type Audit, audit, isPostgresUrl, openStore, type Verify } from "@sprag/ledger";
import { RECEIPT, tokenOf, verifyErasure, verifyReceipt } from "@sprag/receipts";
import type { Command } from "commander";
import { EXIT } from "../../output/exit.js";
import { countText, examples, table } from "../../output/layout.js";
import { printResult } from "../../output/terminal.js";
import { timeoutOption, withLedgerOptions } from "./options.js";

interface DoctorOptions {
  readonly store: string;
  readonly timeout: number;
  readonly json?: boolean;
}

const verify: Verify = ({ payload, ...signature }, keys) =>
  verifyReceipt(tokenOf(RECEIPT, payload, signature), {
    keys: { keys },
    accept: ["verified", "unverified", "mismatch", "failed", "unknown"],
  });

const openErasure = (jws: string, keys: object[]) => verifyErasure(jws, { keys: { keys } });

function describeUnresolved({ unresolved }: Audit): string[] {
  if (unresolved.length === 0) return ["No attempt is unresolved."];
  return [
    `${countText(unresolved.length, "unresolved attempt")}. For each one's call, run sprag unresolved in its scope.`,
    ...table([
      ["SCOPE", "MISSION", "ATTEMPT", "STATE"],
      ...unresolved.map(({ scope, mission, id, status }) => [
        scope,
        mission,
        id,
        status === "running" ? "worker lost" : status,
      ]),
    ]),
  ];
}

function describeAudit(report: Audit, sound: boolean): string[] {
  const { ledgerId, movedTo, checks } = report;
  const lines = [
    `The ledger ${ledgerId} is ${sound ? "sound" : "damaged"}.`,
    ...(movedTo === undefined ? [] : [`It was moved to ${movedTo}, and takes no calls.`]),
    ...checks.flatMap(({ name, faults, more }) => [
      `  ${faults.length === 0 ? "ok    " : "FAILED"}  ${name}`,
      ...[...faults, ...(more ? ["There are more."] : [])].map((fault) => `            ${fault}`),
    ]),
  ];
  return [
    ...lines,
    "",
    ...(checks.length === 1 ? ["Nothing else was checked."] : describeUnresolved(report)),
  ];
}

export function addDoctorCommand(program: Command): void {
  withLedgerOptions(program.command("doctor"))
    .summary("check a ledger's integrity, and list what is unresolved")
    .description(
      "Check, in every scope, that history has no gap, that each settlement has one receipt, that chains hold, that receipts' and owners' signatures verify, that a signed record stands behind whatever is erased, and that attempts, holds, limit totals and denials agree. It changes nothing, and exits with 1 if a check fails.",
    )
    .addOption(timeoutOption())
    .addHelpText("after", examples("doctor --store .sprag/sprag.db"))
    .action(async ({ store, timeout, json }: DoctorOptions) => {
      const timeoutMs = isPostgresUrl(store) ? timeout * 1000 : undefined;
      const ledger = await openStore(store, { create: false, timeoutMs }, systemRuntime);
      const report = await audit(ledger, { verify, openErasure, auditOwners }, systemRuntime.now()).finally(
        () => ledger.close(),
      );
      const sound = report.checks.every(({ faults }) => faults.length === 0);
      printResult(json, { sound, ...report }, ...describeAudit(report, sound));
      if (!sound) process.exitCode = EXIT.refused;
    });
}
