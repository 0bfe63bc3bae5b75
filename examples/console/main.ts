// The factory mission, with you as its owner. The agent waits for each answer that you give in the console.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { owner } from "sprag";
import { serveConsole } from "sprag/console";
import { Factory } from "../factory/factory.js";
import { runMission } from "../factory/mission.js";
import { RUSH_ORDER } from "../factory/orders.js";
import { setUp } from "../factory/owner.js";
import { type Hear, openPlant } from "../factory/plant.js";
import { workFolder } from "../work-folder.js";

const POLL_MS = 200;

const hearFromConsole: Hear = async (firewall, { id }) => {
  for (;;) {
    const { status } = await owner(firewall, "maya").request(id);
    if (status !== "pending") return status === "approved" ? "approved" : "denied";
    await pause(POLL_MS);
  }
};

function openInBrowser(url: string): void {
  const [program, ...flags] =
    process.platform === "win32"
      ? (["rundll32", "url.dll,FileProtocolHandler"] as const)
      : ([process.platform === "darwin" ? "open" : "xdg-open"] as const);
  spawn(program, [...flags, url], { stdio: "ignore", detached: true })
    .on("error", () => console.log("No browser could be started. Open the link yourself."))
    .unref();
}

const folder = workFolder();
const factory = new Factory(join(folder, "factory.db"));
const plant = await openPlant(join(folder, "sprag.db"), factory, hearFromConsole);
await setUp(plant.firewall, "default", RUSH_ORDER);

const { url } = await serveConsole(plant.firewall, { owner: "maya" });
console.log(`You are Maya, who runs a small factory that is nearly full. An agent wants to take a rush order.

   ${url}

   1. Approve the plan that makes room for the order.
   2. Approve the order.
   3. Deny the booking from 09:10 to 09:40 UTC: only you know that the cell is in maintenance then.
   4. Approve the next booking, and open the proof.

What the agent does:`);
if (process.stdout.isTTY) openInBrowser(url);

await runMission(plant);
console.log(`
The mission has ended. Reservations at the factory: ${factory.countReservations()}.
The console stays open until you press Ctrl-C.`);
