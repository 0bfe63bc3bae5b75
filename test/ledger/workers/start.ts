// A worker process. When told to, it opens a store, and then writes a note or freezes with a scope locked.
import { once } from "node:events";
import { writeSync } from "node:fs";
import { openLedger } from "@sprag/ledger";

const { store, timeoutMs, freeze } = JSON.parse(process.argv[2]);
process.send("ready");
await once(process, "message");
const ledger = await openLedger(store, { timeoutMs });
const outcome = await ledger
  .write("default", async (tx) => {
    await tx.append("default", { type: "noted", text: String(process.pid) });
    if (!freeze) return ledger.id;
    writeSync(1, "locked");
    process.kill(process.pid, "SIGSTOP");
    return ledger.id;
  })
  .catch((error) => error.code);
await ledger.close();
process.send(outcome, () => process.disconnect());
