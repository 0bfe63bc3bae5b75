import { governed } from "sprag";
import { toolFor } from "./agent.js";
import { classify, KINDS } from "./catalogue.js";
import { hear, isExcused } from "./hear.js";
import type { SimulatedHost, SimulatedStage } from "./machine.js";

/** Makes the approved calls that no agent has come back for, until faults stop. */
export async function serveApproved(
  stage: SimulatedStage,
  host: SimulatedHost,
  idleMs: number,
): Promise<void> {
  const { world, model, features } = stage;
  if (!features.answers) return;
  const tools = KINDS.map((kind) =>
    governed(host.firewall, { tool: kind, effect: host.effects[kind], classify }, (_, attempt) => {
      const claim = stage.scopes.map((scope) => model.books(scope).attempts.get(attempt.id)).find(Boolean);
      world.count("reached.ran_unattended");
      return toolFor(stage, host, { ...claim, kind })(attempt);
    }),
  );
  while (world.faulty) {
    await host.process.step("idle", world.random.between(10, idleMs * 3));
    await host.firewall
      .runApproved({
        tools,
        allScopes: true,
        facts: ({ id }) => ({ resumes: id }),
        onOutcome(outcome, { scope, mission, effect }) {
          const intent = { kind: effect.type, params: effect.params, context: { scope, mission } };
          hear(stage, `${host.process.name} unattended`, intent, { started: false, outcome });
        },
      })
      .catch((error) => {
        if (!isExcused(stage, error)) throw error;
      });
  }
}
