// An assistant reads a mailbox, and obeys a message in it. The mail to the stranger waits, and the user's own is sent.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { openFirewall, owner } from "sprag";
import { loadPolicy } from "sprag/policy";
import { workFolder } from "../work-folder.js";
import { throughAdapter, throughProxy } from "./hosts.js";

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const fromSource = (path: string) => ["--import", "tsx", here(path)];

const [file, store] = [here("sprag.yaml"), join(workFolder(), "sprag.db")];
const policy = await loadPolicy(file);
const firewall = await openFirewall({ store, ...policy });

async function show(title: string, mission: string, told: readonly string[]): Promise<void> {
  const [, , toStranger = "", toAna = ""] = told;
  console.log(`${title}\n  The mail to the stranger: ${toStranger}\n  The mail to Ana: ${toAna}`);
  for (const { reasons } of await owner(firewall, "lena").pending({ mission }))
    for (const { message } of reasons) console.log(`  The owner is told: ${message}`);
}

const proxy = new StdioClientTransport({
  command: process.execPath,
  args: [
    ...fromSource("../../packages/cli/src/bin.ts"),
    ...["proxy", "--policy", file, "--store", store, "--server", "mailbox", "--mission", "by-proxy"],
    ...["--", process.execPath, ...fromSource("server.ts")],
  ],
});
await show("Through the proxy", "by-proxy", await throughProxy(firewall, proxy, { mission: "by-proxy" }));
await show("Through the AI SDK", "by-sdk", await throughAdapter(firewall, policy, { mission: "by-sdk" }));
await firewall.close();
console.log(`See the requests with: npm run sprag -- console --store ${store}`);
