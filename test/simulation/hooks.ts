import { finish } from "sprag/host";
import { classify, LEASE_MS } from "./catalogue.js";
import { asOutcome, hear } from "./hear.js";
import type { Intent } from "./intents.js";
import type { SimulatedHost, SimulatedStage } from "./machine.js";

/** The news that a tool has ended, on its way from the process that began the call to any other. */
export interface HookMessage {
  readonly from: string;
  readonly dueAt: number;
  readonly intent: Intent;
  readonly callId: string;
  /** The handoff, as JSON. */
  readonly handoff: string;
  readonly reply: object;
}

/** Sends a message once, twice or never. Each copy may come after the lease has ended. */
export function post({ world, mailbox }: SimulatedStage, message: Omit<HookMessage, "dueAt">): void {
  const { random } = world;
  const copies = random.pick([0, 1, 1, 1, 2, 2]);
  world.count(`handoff.${["never", "once", "twice"][copies]}`);
  for (let copy = 0; copy < copies; copy++) {
    const delayMs = random.chance(0.3) ? random.between(LEASE_MS, LEASE_MS * 3) : 0;
    mailbox.push({ ...message, dueAt: world.now + delayMs });
  }
}

/** Finishes other processes' calls, until faults stop. */
export async function serveHooks(stage: SimulatedStage, host: SimulatedHost): Promise<void> {
  const { world, mailbox } = stage;
  while (stage.features.hooks && world.faulty) {
    await host.process.runtime.sleep(world.random.between(5, 60));
    const index = mailbox.findIndex(({ from, dueAt }) => from !== host.process.name && dueAt <= world.now);
    if (index >= 0) await finishCall(stage, host, mailbox.splice(index, 1)[0]);
  }
}

async function finishCall(stage: SimulatedStage, host: SimulatedHost, message: HookMessage): Promise<void> {
  const { world, model } = stage;
  const { intent, callId, reply } = message;
  const { kind, params, context } = intent;
  const { scope, mission } = context;
  const handoff = JSON.parse(message.handoff);
  const attempt = model.books(scope).attempts.get(handoff.attemptId);
  const byCallId = world.random.chance(0.5);
  world.count(`handoff.${byCallId ? "by_call_id" : "by_json"}`);
  if (world.now >= attempt.at + LEASE_MS) world.count("handoff.late");
  world.log(`${host.process.name} finishes ${handoff.attemptId} by ${byCallId ? callId : "its handoff"}`);

  // Only a host that still has the arguments can give an effect its secrets again.
  const known = world.random.chance(0.5) && { args: params, effect: host.effects[kind], context };
  const claim = byCallId ? { callId, scope, mission } : handoff;
  const outcome = await finish(host.firewall, claim, reply, { classify, ...known }).catch(asOutcome);
  hear(stage, host.process.name, intent, { started: false, outcome });
  if (outcome.code !== undefined) return;
  const must = (holds: unknown, fault: string) =>
    world.check(holds, "handoff", `finishing ${handoff.attemptId} ${fault}`);
  must(outcome.attemptId === handoff.attemptId, `gave the outcome of ${outcome.attemptId}`);
  must(attempt.status !== "running" || attempt.fences.at(-1) !== handoff.fence, "left it running");
}
