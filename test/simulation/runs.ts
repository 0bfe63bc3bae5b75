import { governed } from "sprag";
import { RunBook } from "../../packages/runs/src/ledger/book.js";
import { toolFor } from "./agent.js";
import { classify, KINDS, LARGE_RUN_FILES } from "./catalogue.js";
import { isExcused } from "./hear.js";
import type { SimulatedHost, SimulatedStage } from "./machine.js";
import { Desk } from "./owners.js";

const MAX_RUNS = 3;
const MAX_ROUNDS = 30;
/** A secret is not stored, so it cannot be deferred, and a read needs no deferring. */
const DEFERRABLE: readonly string[] = KINDS.filter((kind) => kind !== "rotate" && kind !== "peek");
const state = (fingerprint: string) => ({ fingerprint, snapshots: {} });

/**
 * The ledger's half of `openRuns`: promotion and the outbox. The other half works on real files, which a simulated
 * clock cannot order.
 */
function openBook(stage: SimulatedStage, host: SimulatedHost, scope: string): RunBook {
  const tools = DEFERRABLE.map((kind) =>
    governed(
      host.firewall,
      {
        tool: `deferred_${kind}`,
        effect: ({ deferredAs: _, ...params }) => host.effects[kind](params),
        classify,
      },
      ({ deferredAs }, attempt) => {
        const { mission } = stage.model.books(scope).attempts.get(attempt.id) ?? {};
        return toolFor(stage, host, { scope, mission, kind, key: deferredAs })(attempt);
      },
    ),
  );
  return new RunBook(host.firewall, scope, tools, () => "root");
}

/** Starts a run, or takes up those that are unfinished. */
export async function workOnRuns(stage: SimulatedStage, host: SimulatedHost): Promise<void> {
  const { world, runs } = stage;
  const { random } = world;
  try {
    if (runs.length === 0 || (runs.length < MAX_RUNS && random.chance(0.3)))
      return await execute(stage, host);
    const { scope, id } = random.pick(runs);
    const book = openBook(stage, host, scope);
    // The run may be in any state, and only a promoted one has anything to deliver.
    await (random.chance(0.2) ? book.deliver(id) : resume(book));
  } catch (error) {
    if (!isExcused(stage, error)) throw error;
  }
}

async function execute(stage: SimulatedStage, host: SimulatedHost): Promise<void> {
  const { world, intents, runs } = stage;
  const { random } = world;
  const { scope, mission } = random.pick(intents).context;
  const book = openBook(stage, host, scope);
  const root = await book.found({}, state("origin"));
  const run = await book.begin(root, { contract: { version: 1, digest: "any" }, start: root }, { mission });
  const { id } = run;
  runs.push({ scope, id });
  world.log(`${host.process.name} starts ${id}`);

  // Agents and other runs ask for the same effects. `deferredAs` lets the model tell the calls apart.
  const wanted = intents.filter(({ kind }) => DEFERRABLE.includes(kind));
  const deferred = Array.from({ length: wanted.length > 0 ? random.between(1, 2) : 0 }, (_, index) => {
    const { kind, params } = random.pick(wanted);
    return book.validate(run, `deferred_${kind}`, { ...params, deferredAs: `${id}/${index}` });
  });
  await host.process.step("working", random.between(0, 40));
  const changes = { files: random.chance(0.25) ? LARGE_RUN_FILES : 1, bytes: 1, listed: [] };
  await book.seal(id, { sealed: state(id), changes, evidence: [], deferred });
  if (random.chance(0.15)) await book.object(id, [{ code: "check", check: "tests", message: "They fail." }]);
  await book.decide(id);
  await book.deliver(id);
}

async function resume(book: RunBook): Promise<void> {
  for (const { id } of await book.answered()) await book.decide(id);
  for (const { id } of await book.undelivered()) await book.deliver(id);
}

/** With no more faults and a willing owner, every run that asked must be decided, and every deferred call end. */
export async function windDownRuns(stage: SimulatedStage, host: SimulatedHost): Promise<void> {
  const { world, model } = stage;
  for (const scope of new Set(stage.runs.map((run) => run.scope))) {
    const book = openBook(stage, host, scope);
    // Equal calls share one request, and the claim of one withdraws it. The others ask again a round later.
    for (let round = 0, quiet = 0; round < MAX_ROUNDS && quiet < 2; round++) {
      await resume(book);
      quiet = (await new Desk(stage, host, scope).approveAll()) ? 0 : quiet + 1;
    }
    for (const { id } of stage.runs.filter((run) => run.scope === scope)) {
      const { disposition, deliveries } = await book.show(id);
      world.count(`run.${disposition}`);
      world.check(disposition !== "pending", "resolves", `${id} stays pending`);
      const promised = model.books(scope).promoted.get(id) ?? [];
      world.check(
        deliveries.length === promised.length,
        "outbox",
        `${id} has other calls than its promotion`,
      );
      for (const { index, status, attemptId } of deliveries) {
        const made = model.books(scope).attempts.get(attemptId)?.args.deferredAs;
        world.check(
          !attemptId || made === `${id}/${index}`,
          "outbox",
          `${id}/${index} is ${status} by ${attemptId}, which was another call`,
        );
        world.count(`delivery.${status}`);
        const open = ["queued", "pending", "in_progress", "unknown"].includes(status);
        world.check(!open, "resolves", `the deferred call ${id}/${index} stays ${status}`);
      }
    }
  }
}
