import { governed, SpragError } from "sprag";
import { begin, finish } from "sprag/host";
import { classify, inThreeSteps, jobEffect, LEASE_MS } from "./catalogue.js";
import { hear } from "./hear.js";
import type { Intent } from "./intents.js";
import type { SimulatedHost, SimulatedStage } from "./machine.js";

/** Makes one call for an intent, by one of the ways that a host can. */
export async function pursue(stage: SimulatedStage, host: SimulatedHost, intent: Intent): Promise<void> {
  const run = { started: false };
  const outcome = await call(stage, host, intent, run).catch((error) => {
    if (!(error instanceof SpragError)) throw error;
    return { ...error, status: error.code, message: error.message };
  });
  hear(stage, host.process.name, intent, { ...run, outcome });
}

async function call(
  { world, model, target }: SimulatedStage,
  { firewall, effects, process }: SimulatedHost,
  intent: Intent,
  run,
) {
  const { random } = world;
  const { kind, params, request } = intent;
  const { scope, mission } = intent.context;
  if (kind === "accept" || kind === "finish")
    return inThreeSteps(firewall, jobEffect(kind, params.id), intent.context);

  const toolFor = (key: string | undefined) => async (attempt) => {
    const operation = key && `${scope}/${mission}/${key}`;
    const sent = {
      scope,
      kind,
      operation,
      attemptId: attempt.id,
      fence: attempt.fence,
      params: attempt.params,
    };
    run.started = true;
    world.log(`${process.name} runs ${attempt.id}`);
    model.dispatched(sent);
    const result = await target.send(process, sent);
    if (kind === "pay" && random.chance(0.3)) attempt.spend?.({ spending: 1, budget: 1 });
    return result;
  };
  const tool = toolFor(intent.context.key);
  // Now and then another tool asks for the same effect.
  const spec = { tool: random.chance(0.1) ? "other_tool" : kind, classify };
  const effect = effects[kind];
  const way = random.pick(["governed", "governed", "governed", "steps", "handoff", "resume", "resume"]);

  if (way === "resume" && request && kind !== "rotate") {
    world.count("reached.resumed");
    // The request may since have been worded again by another tool, under another key.
    const latest = [...model.books(scope).asked.values()].findLast(({ id }) => id === request.id);
    const resumable = governed(firewall, { ...spec, tool: latest.tool, effect }, (_, attempt) => {
      const { key, authority } = model.books(scope).attempts.get(attempt.id) ?? {};
      // With no key, the request names the operation, unless an owner has ordered it afresh.
      return toolFor(key ?? (authority?.kind === "answer" ? undefined : request.id))(attempt);
    });
    try {
      // A webhook is sometimes delivered twice.
      if (random.chance(0.2)) await resumable.resume(request.id);
      run.started = false;
      return await resumable.resume(request.id);
    } catch (error) {
      // It was reworded once more on the way. The agent makes the call itself.
      if (error.code !== "not_found" || !error.message.includes("It belongs to the tool")) throw error;
    }
  }
  const whole = { ...spec, effect: effect(params), args: params, context: intent.context };
  if (way === "steps") return inThreeSteps(firewall, whole, intent.context, tool);
  if (way === "handoff") {
    const claimed = await begin(firewall, whole, { leaseMs: LEASE_MS });
    if (claimed.status !== "claimed") return claimed;
    world.count("reached.handed_off");
    const reply = await tool({ id: claimed.attemptId, fence: claimed.handoff.fence, params }).then(
      (result) => ({ result }),
      (error) => ({ error }),
    );
    // The host ran the tool itself, so it needs no error to tell it that.
    run.started = false;
    return finish(firewall, claimed.handoff, reply);
  }

  const context = { ...intent.context, waitMs: random.chance(0.25) ? 200 : 0, signal: undefined };
  if (world.strikes("abort", process.name)) {
    const controller = new AbortController();
    process.runtime.later(random.between(0, 25), () => controller.abort());
    context.signal = controller.signal;
  }
  return governed(firewall, { ...spec, effect }, (_, attempt) => tool(attempt))(params, context);
}
