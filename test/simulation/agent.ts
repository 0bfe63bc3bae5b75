import { isDeepStrictEqual } from "node:util";
import { governed } from "sprag";
import { begin, finish } from "sprag/host";
import { classify, inThreeSteps, jobEffect, LEASE_MS, REFUSED_AMOUNT } from "./catalogue.js";
import { asOutcome, hear } from "./hear.js";
import { post } from "./hooks.js";
import type { Intent } from "./intents.js";
import type { SimulatedHost, SimulatedStage } from "./machine.js";

/** Makes one call for an intent, by one of the ways that a host can. */
export async function pursue(stage: SimulatedStage, host: SimulatedHost, intent: Intent): Promise<void> {
  const run = { started: false, resumed: intent.request?.id };
  if (host.process.calls++ > 0) stage.world.count("together.calls");
  const outcome = await call(stage, host, intent, run).catch(asOutcome);
  host.process.calls--;
  hear(stage, host.process.name, intent, { ...run, outcome });
  if (!outcome.receipt) return;
  const claim = stage.model.books(intent.context.scope).attempts.get(outcome.attemptId);
  const told = isDeepStrictEqual(outcome.wouldHaveStopped, claim?.wouldHaveStopped);
  stage.world.check(told, "observe", `the outcome of ${outcome.attemptId} is not marked as its claim is`);
}

/** The tool that carries out an effect on the target. `key` names its operation there. */
export function toolFor(
  { world, model, target }: SimulatedStage,
  { process, policy }: SimulatedHost,
  { scope, mission, kind, key },
  run = { started: false },
) {
  return async (attempt) => {
    // The model sees to it that only an owner orders an erased operation afresh. It is then another.
    const erased = model
      .books(scope)
      .unfailed()
      .filter((one) => one.erased && one.mission === mission && one.key === key);
    const operation = key && `${scope}/${mission}/${key}${"+".repeat(erased.length)}`;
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
    // A trial is slow, so that other calls meet the breaker while it runs.
    if (world.faulty && policy.breaker && model.breaker(scope).isOpen) await process.step("trying", LEASE_MS);
    // Deploys mostly time out, so that some are still unknown when their backup lapses.
    if (kind === "deploy" && world.faulty && world.random.chance(0.7))
      throw new Error(`Timed out: fence ${attempt.fence}`);
    const result = await target.send(process, sent);
    if (kind === "pay" && world.random.chance(0.3)) attempt.spend?.({ spending: 1, budget: 1 });
    return result;
  };
}

/** A read passes unless a rule denies it, and then its block must be durable before the caller hears of it. */
async function peek({ world, model }: SimulatedStage, host: SimulatedHost, { params, context }: Intent) {
  const callId = `call_${world.tick()}`;
  const read = {
    tool: "peek",
    effect: host.effects.peek(params),
    args: params,
    context: { ...context, callId },
  };
  const outcome = await begin(host.firewall, read);
  const refused = params.amount >= REFUSED_AMOUNT && !host.policy.observe;
  const must = (holds: unknown, fault: string) =>
    world.check(holds, "passed_read", `the read ${callId} ${fault}`);
  must(outcome.status === (refused ? "blocked" : "passed"), `is ${outcome.status}`);
  must(
    model.books(context.scope).blockedCalls.has(callId) === refused,
    refused ? "left no block" : "left a block",
  );
  if (refused) world.count("reached.read_refused");
  return outcome;
}

async function call(stage: SimulatedStage, host: SimulatedHost, intent: Intent, run) {
  const { world, model } = stage;
  const { firewall, process } = host;
  const { random } = world;
  const { kind, params, request } = intent;
  const { scope, mission } = intent.context;
  if (kind === "accept" || kind === "finish")
    return inThreeSteps(firewall, jobEffect(kind, params.id), intent.context);
  if (kind === "peek") return peek(stage, host, intent);

  const toolUnder = (key: string | undefined) => toolFor(stage, host, { scope, mission, kind, key }, run);
  const tool = toolUnder(intent.context.key);
  // Now and then another tool asks for the same effect.
  const spec = { tool: random.chance(0.1) ? "other_tool" : kind, classify };
  const effect = host.effects[kind];
  const byHook = stage.features.hooks && world.faulty && random.chance(0.6);
  const way = byHook
    ? "hook"
    : random.pick(["governed", "governed", "governed", "steps", "handoff", "resume", "resume"]);

  // The request may since have been worded again by another tool, under another key. A run's is for its outbox to resume.
  const latest = request && [...model.books(scope).asked.values()].findLast(({ id }) => id === request.id);
  if (way === "resume" && latest && !latest.args?.deferredAs && kind !== "rotate") {
    world.count("reached.resumed");
    const resumable = governed(firewall, { ...spec, tool: latest.tool, effect }, (_, attempt) => {
      const { key, authority } = model.books(scope).attempts.get(attempt.id) ?? {};
      // With no key, the request names the operation, unless an owner has ordered it afresh.
      return toolUnder(key ?? (authority?.kind === "answer" ? undefined : request.id))(attempt);
    });
    try {
      // A webhook is sometimes delivered twice.
      if (random.chance(0.2)) await resumable.resume(request.id, { facts: {} });
      run.started = false;
      return await resumable.resume(request.id, { facts: {} });
    } catch (error) {
      // It was reworded once more on the way. The agent makes the call itself.
      if (error.code !== "not_found" || !error.message.includes("It belongs to the tool")) throw error;
    }
  }
  const whole = { ...spec, effect: effect(params), args: params, context: intent.context };
  if (way === "steps") return inThreeSteps(firewall, whole, intent.context, tool);
  if (way === "handoff" || way === "hook") {
    const callId = byHook ? `call_${world.tick()}` : undefined;
    const claimed = await begin(
      firewall,
      { ...whole, context: { ...intent.context, callId } },
      { leaseMs: LEASE_MS },
    );
    if (claimed.status !== "claimed") return claimed;
    world.count("reached.handed_off");
    const reply = await tool({ id: claimed.attemptId, fence: claimed.handoff.fence, params }).then(
      (result) => ({ result }),
      (error) => ({ error }),
    );
    // The host ran the tool itself, so it needs no error to tell it that.
    run.started = false;
    if (!byHook) return finish(firewall, claimed.handoff, reply);
    post(stage, { from: process.name, intent, callId, handoff: JSON.stringify(claimed.handoff), reply });
    return { status: "claimed", attemptId: claimed.attemptId };
  }

  const context = { ...intent.context, waitMs: random.chance(0.25) ? 200 : 0, signal: undefined };
  if (world.strikes("abort", process.name)) {
    const controller = new AbortController();
    process.runtime.later(random.between(0, 25), () => controller.abort());
    context.signal = controller.signal;
  }
  return governed(firewall, { ...spec, effect }, (_, attempt) => tool(attempt))(params, context);
}
