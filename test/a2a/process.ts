// One life of the example's agent: it takes one message, prints the answer and ends.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { Task } from "@a2a-js/sdk";
import { openFirewall } from "sprag";
import { refund, refundAgent } from "../../examples/a2a/agent.js";
import { send } from "./client.js";

const { folder, tasksFile, parts, ...options } = JSON.parse(process.argv[2]);
let saved = options.taskId !== undefined;
const tasks = {
  load: async () => (saved ? Task.fromJSON(JSON.parse(readFileSync(tasksFile, "utf8"))) : undefined),
  async save(task) {
    writeFileSync(tasksFile, JSON.stringify(Task.toJSON(task)));
    saved = true;
  },
};
const firewall = await openFirewall({ store: `${folder}/sprag.db`, effects: [refund] });
const agent = refundAgent(firewall, tasks, ({ cents }) => appendFileSync(`${folder}/paid`, `${cents}\n`));
console.log(JSON.stringify(await send(agent, parts, options)));
await firewall.close();
