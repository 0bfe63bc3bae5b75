import { owner } from "sprag";
import { ADMIN, OWNER_KEYS } from "./catalogue.js";
import type { SimulatedHost, SimulatedStage } from "./machine.js";
import { targetsIn } from "./model/books.js";

/**
 * Erases missions and targets, and prunes the past, until faults stop. The model forgets nothing, so every one of its
 * checks goes on holding the firewall to what was erased.
 */
export async function eraseAtRandom(
  stage: SimulatedStage,
  host: SimulatedHost,
  idleMs: number,
): Promise<void> {
  const { world, model, features, scopes, missions } = stage;
  const { random } = world;
  while (features.erasures && world.faulty) {
    await host.process.step("idle", random.between(10, idleMs * 3));
    const scope = random.pick(scopes);
    const admin = owner(host.firewall, ADMIN, {
      scope,
      key: features.signed ? OWNER_KEYS[ADMIN] : undefined,
    });
    const targets = model
      .books(scope)
      .unfailed()
      .flatMap(({ effect }) => targetsIn(effect));
    const way = random.pick(["mission", "past", ...(targets.length > 0 ? ["target"] : [])]);
    const filter = way === "target" ? { target: random.pick(targets) } : { mission: random.pick(missions) };
    try {
      const { taken, leftCount } = await (way === "past"
        ? admin.prune({ before: world.now - random.between(0, idleMs) })
        : admin.erase(filter, { reason: "Asked." }));
      for (const [kind, count] of Object.entries({
        ...taken,
        left: leftCount,
        [`by_${way}`]: taken.attempts,
      }))
        if (count > 0) world.count(`erased.${kind}`);
    } catch (error) {
      if (error.code !== "store_unavailable") throw error;
    }
  }
}
