import { join } from "node:path";
import { type Firewall, verifyReceipt } from "sprag";
import { workFolder } from "../work-folder.js";
import { Factory } from "./factory.js";
import { MISSION, runMission } from "./mission.js";
import { RUSH_ORDER } from "./orders.js";
import { answer, setUp } from "./owner.js";
import { openPlant } from "./plant.js";
import { runShock } from "./shock.js";
import { show } from "./show.js";

const folder = workFolder();
const store = join(folder, "sprag.db");
const factory = new Factory(join(folder, "factory.db"));

/** Counted from the ledger and from the factory's own database. */
async function showTotals(firewall: Firewall): Promise<void> {
  let answers = 0;
  for await (const { type } of firewall.history({ mission: MISSION })) {
    if (type === "approved" || type === "denied") answers++;
  }
  let receipts = 0;
  const keys = await firewall.publicKeys();
  for await (const receipt of firewall.receipts({ mission: MISSION })) {
    if ((await verifyReceipt(receipt, { keys })).effect.type === "cell.reserve") receipts++;
  }
  const mutations = factory.countReservations();
  show("in all", `${answers} owner answers, ${mutations} factory mutation, ${receipts} receipt for it`);
}

console.log("A rush order arrives at a factory that is nearly full.");
const plant = await openPlant(store, factory, answer);
await setUp(plant.firewall, "default", RUSH_ORDER);
await runMission(plant);
await showTotals(plant.firewall);
await plant.firewall.close();

console.log("\nThe same mission runs again on the same ledger, as after a restart.");
const restarted = await openPlant(store, factory, answer);
await runMission(restarted);
await showTotals(restarted.firewall);

console.log("\nAt a second site, the cell drops from 100 minutes to 90 before an order is committed.");
await runShock(restarted.firewall);

await restarted.firewall.close();
factory.close();
