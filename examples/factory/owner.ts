// The factory's owner, played by a script. A real one would answer in the console: see ../console.
import { type ApprovalRequest, authorize, commit, evaluate, type Firewall, obligation, owner } from "sprag";
import type { Booking } from "./factory.js";
import { between, type Site } from "./orders.js";

const MAINTENANCE = between("09:00", "09:40");

/** Approves everything but a booking of the cell during its maintenance, which only the owner knows of. */
export async function answer(firewall: Firewall, request: ApprovalRequest): Promise<"approved" | "denied"> {
  const { id, digest, scope, effect } = request;
  const maya = owner(firewall, "maya", { scope });
  const { slot } = effect.params as Partial<Booking>;
  const clashes =
    slot &&
    Date.parse(slot.start) < Date.parse(MAINTENANCE.end) &&
    Date.parse(MAINTENANCE.start) < Date.parse(slot.end);
  if (clashes) await maya.deny(id, { digest, reason: "The cell is in maintenance." });
  else await maya.approve(id, { digest });
  return clashes ? "denied" : "approved";
}

/** Declares a site's capacity, and accepts what it has already promised. */
export async function setUp(firewall: Firewall, scope: string, site: Site): Promise<void> {
  await owner(firewall, "maya", { scope }).setCapacity(site.resources);
  for (const order of site.accepted) {
    const evaluation = await evaluate(firewall, obligation(order), { scope, mission: "set-up" });
    const authorization = await authorize(firewall, evaluation);
    if (authorization.status === "pending") await answer(firewall, authorization.request);
    const { status } = await commit(firewall, authorization);
    if (status !== "verified") throw new Error(`Accepting the order ${order.id} ended ${status}.`);
  }
}
