import { SpragError } from "@sprag/core";
import { secretKeyId } from "@sprag/effects";
import {
  type ErasureOptions,
  type ErasureProgress,
  type ErasureResult,
  type Owner,
  owner,
} from "@sprag/firewall";
import { erasures, meta, type Store, WHOLE_LEDGER } from "@sprag/ledger";
import type { Archive } from "@sprag/runs";
import { type Command, Option } from "commander";
import { readPrivateKey } from "../../input/key-files.js";
import { type OwnerOptions, ownerName, withOwnerOptions } from "../../input/owner.js";
import { parseCutoff } from "../../input/parse.js";
import { type SigningOptions, withSigner, withSigningKey } from "../../input/signing.js";
import { countsText, leftLines } from "../../output/erasure.js";
import { EXIT } from "../../output/exit.js";
import { countText, examples, timeText } from "../../output/layout.js";
import { print, printJson, warn } from "../../output/terminal.js";

interface ErasingOptions extends OwnerOptions, SigningOptions {
  readonly reason?: string;
  readonly yes?: boolean;
  readonly root?: string;
}

/** One of the two commands, once its arguments are known. */
interface Job {
  /** What it is about, to follow "Nothing matches". */
  readonly what: string;
  run(owner: Owner, options: ErasureOptions): Promise<ErasureResult>;
}

const PROGRESS_MS = 2000;
const STAGES = {
  indexes: "Clearing the indexes…",
  file: "Rewriting the ledger's file. Calls wait until that is done…",
};
const FILES_STAY =
  "The runs' files go when their root is next opened. To delete them now, run this again with --root.";
const HELP = `
Without --yes it only shows what it would take and leave. It works beside live calls. If it is cut short, run it again.
It exits with 1 if nothing matches an erase, or if an erase has left something.
A ledger that has a secretKey needs it in SPRAG_SECRET_KEY.`;

/** A short job says nothing but that it pauses calls. */
function progressOf(verb: string): (progress: ErasureProgress) => void {
  let saidAt = Date.now();
  return ({ stage, done, total, taken }) => {
    if (stage !== "file" && Date.now() - saidAt < PROGRESS_MS) return;
    saidAt = Date.now();
    warn(
      stage === "history"
        ? `Read ${done} of ${total} events, and ${verb} ${countsText(taken)}…`
        : STAGES[stage],
    );
  };
}

/** Opening a ledger with a `secretKey` would pin that, which a variable that was meant for another must never do. */
async function useSecretKey(ledger: Store): Promise<void> {
  const pinned = await ledger.read(WHOLE_LEDGER, meta.pinnedSecretKey);
  if (pinned === undefined) return;
  const given = process.env.SPRAG_SECRET_KEY;
  if (given && secretKeyId(given) === pinned) return ledger.useSecretKey(given);
  const problem = given ? "SPRAG_SECRET_KEY is another one" : "SPRAG_SECRET_KEY is not set";
  throw new SpragError(
    "wrong_secret_key",
    `An erasure needs this ledger's secretKey, and ${problem}. Nothing was erased.`,
  );
}

async function deleteFiles(archive: Archive): Promise<string> {
  const runs = await archive.deleteErased();
  if (runs) return `Deleted the files of ${countText(runs.length, "erased run")}.`;
  throw new SpragError(
    "not_completed",
    "The records are erased, but a run is under way in the root, so their files stay. Run this again once it has ended.",
  );
}

async function carryOut(options: ErasingOptions, { what, run }: Job): Promise<ErasureResult> {
  const { scope, json, reason, yes, root } = options;
  const key = options.key === undefined ? undefined : await readPrivateKey(options.key);
  const say = json ? () => {} : print;
  return withSigner(options, async (firewall, ledger) => {
    await useSecretKey(ledger);
    // Opened first, so that a wrong folder is refused before anything is erased.
    const archive =
      root === undefined ? undefined : await (await import("@sprag/runs")).openArchive(firewall, root);
    const acting = owner(firewall, await ownerName(firewall, options, key), { scope, key });
    const plan = await run(acting, { reason, dryRun: true, onProgress: progressOf("found") });
    const isUnfinished = (await ledger.read(scope, erasures.unfinished)) !== undefined;
    if (plan.matched) say(`Would erase ${countsText(plan.taken)}.`, ...leftLines("Would leave", plan));
    else say(`Nothing matches ${what} in the scope "${scope}", or it has been erased already.`);
    if (isUnfinished) say("An earlier erasure was cut short. This would finish its clearing up.");
    if (plan.warning) warn(`Warning: ${plan.warning}`);

    const hasWork = isUnfinished || Object.values(plan.taken).some((count) => count > 0);
    if (hasWork && !yes) say("Nothing has changed. This cannot be undone: add --yes to do it.");
    const done = hasWork && yes && (await run(acting, { reason, onProgress: progressOf("erased") }));
    if (done) say(`Erased ${countsText(done.taken)}.`, ...leftLines("Left", done));
    if (archive && yes) say(await deleteFiles(archive));
    else if (done && done.taken.runs > 0) say(FILES_STAY);
    const result = done ? { ...done, matched: done.matched || isUnfinished } : plan;
    if (json) printJson({ dryRun: !yes, ...result });
    return result;
  });
}

function withErasingOptions(command: Command, ...samples: string[]): Command {
  command
    .option("--yes", "do it; this cannot be undone")
    .option("--root <folder>", "a root of runs, to delete the erased runs' files at once");
  return withSigningKey(withOwnerOptions(command))
    .addHelpText("after", HELP)
    .addHelpText("after", examples(...samples));
}

const REASON = "why; it stays in the signed record, so name the request and not the person";

function addErase(program: Command): void {
  const command = program
    .command("erase")
    .description("remove what one mission's calls, or all the calls on one target, have said")
    .addOption(new Option("--mission <name>", "every record of this mission").conflicts("target"))
    .option("--target <target>", "every call on this target, in any mission")
    .requiredOption("--reason <text>", REASON);
  withErasingOptions(
    command,
    'erase --target customer/C7 --reason "Request 2291."',
    'erase --mission ticket-7 --reason "Request 2291." --yes',
  ).action(async (options: ErasingOptions & { mission?: string; target?: string; reason: string }) => {
    const { mission, target = "", reason } = options;
    if (!mission && !target) command.error("error: give --mission or --target, with a name");
    const filter = mission ? { mission } : { target };
    const { matched, leftCount } = await carryOut(options, {
      what: mission ? `the mission "${mission}"` : `the target "${target}"`,
      run: (acting, terms) => acting.erase(filter, { ...terms, reason }),
    });
    if (!matched || (options.yes && leftCount > 0)) process.exitCode = EXIT.refused;
  });
}

function addPrune(program: Command): void {
  const command = program
    .command("prune")
    .description("remove what was said in everything that had ended before a time")
    .requiredOption(
      "--before <time>",
      "an ISO time with a zone, or a duration back from now, such as 90d",
      parseCutoff,
    )
    .option("--reason <text>", REASON);
  withErasingOptions(command, "prune --before 90d", "prune --before 2026-01-01T00:00:00Z --yes").action(
    async (options: ErasingOptions & { before: number }) => {
      const { before } = options;
      await carryOut(options, {
        what: `the time before ${timeText(before)}`,
        run: (acting, terms) => acting.prune({ ...terms, before }),
      });
    },
  );
}

/** Adds `erase` and `prune`. */
export function addErasureCommands(program: Command): void {
  addErase(program);
  addPrune(program);
}
