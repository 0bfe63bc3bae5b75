import { exportBundle, type Firewall } from "sprag";
import { SIGNING_KEY } from "./catalogue.js";
import { type Intent, isUnfinished } from "./intents.js";
import { isOpen } from "./model/books.js";
import { chainChecker, claimsOf, hashOf } from "./model/chains.js";
import type { Model } from "./model/model.js";
import { Desk } from "./owners.js";
import type { Host, Stage } from "./stage.js";

/** A call, an approval and a second call are enough, unless a busy machine lets the approval expire. */
const MAX_CALLS = 10;
const checkChains = chainChecker(SIGNING_KEY);

/** With no more faults and a willing owner, every intent must reach an end. */
export async function windDown(
  stage: Stage,
  host: Host,
  pursue: (intent: Intent) => Promise<void>,
): Promise<void> {
  const { world, scopes, intents } = stage;
  const desk = (scope: string) => new Desk(stage, host, scope);
  // Each resolution may let a read settle another attempt.
  for (const scope of scopes) while (await desk(scope).resolveOne()) await host.firewall.reconcile({ scope });

  for (const intent of intents) {
    // What was resolved may have given back a reservation or a state.
    if (intent.status === "blocked" && ["pay", "migrate", "deploy"].includes(intent.kind))
      await pursue(intent);
    for (let calls = 0; calls < MAX_CALLS && isUnfinished(intent); calls++) {
      await pursue(intent);
      if (intent.status === "pending") await desk(intent.context.scope).approve(intent.request);
    }
    world.check(
      !isUnfinished(intent),
      "resolves",
      `a ${intent.kind} in ${intent.context.scope} stays ${intent.status}`,
    );
  }
}

/** Once all has wound down, every mission must close. */
export async function closeMissions(stage: Stage, host: Host): Promise<void> {
  for (const scope of stage.scopes)
    for (const mission of stage.missions) await new Desk(stage, host, scope).close(mission);
}

/** Checks that nothing is left open, and that the ledger's receipts are those of the model's settlements. */
export async function checkEnding(stage: Stage, model: Model, firewall: Firewall): Promise<void> {
  const { world } = stage;
  const kept = new Set<string>();
  for (const scope of stage.scopes) {
    const books = model.books(scope);
    const open = books.unfailed().find(isOpen);
    world.check(!open, "resolves", `${open?.attemptId} stays ${open?.status}`);
    const receipts = await receiptsIn(stage, firewall, scope);
    const fault = checkChains(receipts, books.settlements);
    world.check(!fault, "chain", `in ${scope}, ${fault}`);
    for (const receipt of receipts) {
      if (!receipt.hash) world.checkNoSecret(JSON.stringify(claimsOf(receipt)), "a receipt");
      kept.add(receipt.hash ?? receipt);
    }
  }
  const lost = [...stage.receipts].some((receipt) => !kept.has(receipt) && !kept.has(hashOf(receipt)));
  world.check(!lost, "lost_answer", `a caller in ${stage.scopes} holds a receipt that the ledger does not`);
}

/** Only a bundle has the erased ones too. */
async function receiptsIn({ features }: Stage, firewall: Firewall, scope: string) {
  const receipts = [];
  for await (const text of features.erasures
    ? exportBundle(firewall, { scope })
    : firewall.receipts({ scope })) {
    const line = features.erasures ? JSON.parse(text) : { type: "receipt", jws: text };
    if (line.type === "receipt" || line.type === "erased") receipts.push(line.jws ?? line);
  }
  return receipts;
}
