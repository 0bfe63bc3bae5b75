import { existsSync } from "node:fs";
import type { Firewall } from "@sprag/firewall";
import type { ApplyOptions, Archive, ExportOptions, RunFilter } from "@sprag/runs";
import { listRuns, type Run } from "@sprag/runs/ledger";
import { type Command, Option } from "commander";
import { parseWholeNumber } from "../../input/parse.js";
import { withFirewall } from "../../input/store.js";
import { examples } from "../../output/layout.js";
import { printList, printResult } from "../../output/terminal.js";
import { describeDifference, describeRun } from "./describe.js";
import { isRoot, type PlaceOptions, rootOf, storeOf, withPlaceOptions } from "./place.js";

interface ListOptions extends PlaceOptions {
  readonly scope: string;
  readonly quarantined?: true;
}

interface ExportFlags extends PlaceOptions, Omit<ExportOptions, "version"> {
  readonly at?: number;
}

async function withArchive<T>(options: PlaceOptions, work: (archive: Archive) => Promise<T>): Promise<T> {
  const { openArchive, readMarker } = await import("@sprag/runs");
  const root = await rootOf(options);
  // A mistyped root is named as that, and not as a missing store.
  readMarker(root);
  return withFirewall(storeOf({ ...options, root }), async (firewall) =>
    work(await openArchive(firewall, root)),
  );
}

async function* allRuns(
  firewall: Firewall,
  filter: RunFilter,
  onlyQuarantined: boolean,
): AsyncGenerator<Run> {
  let before: number | undefined;
  do {
    const { runs, next } = await listRuns(firewall, { ...filter, before, limit: 200 });
    yield* runs.filter(
      ({ disposition, kept }) => !onlyQuarantined || (disposition === "quarantined" && kept),
    );
    before = next;
  } while (before !== undefined);
}

async function list(options: ListOptions): Promise<void> {
  const { json, quarantined = false } = options;
  // With no ledger here, it may be at the top of the repository.
  const usual =
    existsSync(storeOf(options)) || options.store !== undefined ? undefined : await rootOf(options);
  const root = options.root ?? (usual !== undefined && isRoot(usual) ? usual : undefined);
  const marker = root === undefined ? undefined : (await import("@sprag/runs")).readMarker(root);
  const filter = { scope: marker?.scope ?? options.scope, root: marker?.id };
  await withFirewall(storeOf({ ...options, root }), async (firewall) => {
    if (root !== undefined && marker)
      (await import("@sprag/runs")).checkMarker(root, marker, firewall.ledgerId, marker.scope);
    await printList(allRuns(firewall, filter, quarantined), {
      json,
      describe: describeRun,
      none: "There are no such runs.",
    });
  });
}

/** Adds `list`, `diff`, `apply`, `export` and `discard`, which need no contract. */
export function addArchiveCommands(runs: Command): void {
  withPlaceOptions(runs.command("list"))
    .description("list runs with their evidence, newest first")
    .addOption(
      new Option("--scope <name>", "the tenant, where no root says").env("SPRAG_SCOPE").default("default"),
    )
    .option("--quarantined", "only quarantined runs whose files are kept")
    .addHelpText("after", examples("runs list", "runs list --store .sprag/sprag.db --quarantined --json"))
    .action(list);

  withPlaceOptions(runs.command("diff <id>"))
    .description("show what a run changed, with secrets redacted")
    .addHelpText("after", examples("runs diff ID"))
    .action(async (id: string, options: PlaceOptions) =>
      printList(await withArchive(options, (archive) => archive.diff(id)), {
        json: options.json,
        describe: describeDifference,
        none: "The run changed nothing.",
      }),
    );

  withPlaceOptions(runs.command("apply <id>"))
    .description("merge a promoted run, and those before it, into the project; a conflict changes nothing")
    .option("--keep-mine", "leave a file whose own changes conflict as it is")
    .option("--resource <name>", "the resource, where there are several")
    .addHelpText("after", examples("runs apply ID"))
    .action(async (id: string, options: PlaceOptions & ApplyOptions) => {
      const { resource, keepMine } = options;
      const applied = await withArchive(options, (archive) => archive.apply(id, { resource, keepMine }));
      const how = applied.committed ? "Its current branch has the run's commits." : "Nothing was committed.";
      printResult(options.json, { id, ...applied }, `Applied ${id} to ${applied.path}. ${how}`);
    });

  withPlaceOptions(runs.command("export <path>"))
    .description("copy the accepted files to a new folder, or back into the project")
    .option(
      "--update",
      "write what runs changed into a folder that exists; it refuses to overwrite your own edits",
    )
    .option("--resource <name>", "the resource, where there are several")
    .option("--keep-mine", "with --update, leave a file whose own changes conflict as it is")
    .option("--at <version>", "an earlier version", parseWholeNumber)
    .option("--run <id>", "a run's candidate, promoted or not")
    .addHelpText("after", examples("runs export accepted", "runs export . --update"))
    .action(async (path: string, options: ExportFlags) => {
      const { resource, at: version, run, update, keepMine } = options;
      await withArchive(options, (archive) =>
        archive.export(path, { resource, version, run, update, keepMine }),
      );
      printResult(options.json, { path }, `${update ? "Updated" : "Exported to"} ${path}`);
    });

  withPlaceOptions(runs.command("discard <id>"))
    .description("give up a run that was not promoted; its record and receipt stay")
    .addHelpText("after", examples("runs discard ID"))
    .action(async (id: string, options: PlaceOptions) => {
      await withArchive(options, (archive) => archive.discard(id));
      printResult(options.json, { id }, `Discarded ${id}.`);
    });
}
