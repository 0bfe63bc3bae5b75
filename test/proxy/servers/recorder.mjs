// A server with no SDK. It notes each line as it came, and echoes every request except those for the tool "hang".
import { appendFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [log] = process.argv.slice(2);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));

for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync(log, `${line}\n`);
  const { id, method, params } = JSON.parse(line);
  if (method === "say") console.log(params.line);
  if (params?.name === "exit") process.exit(7);
  if (params?.name === "write_file") writeFileSync(params.arguments.path, params.arguments.content);
  if (params?.name === "linger") {
    process.on("SIGTERM", () => {});
    setInterval(() => {}, 1000);
  }
  if (id === undefined || method === undefined) continue;
  if (["hang", "write_file"].includes(params?.name)) send({ method: "started", params: { id } });
  else if (params?.name === "crash") send({ id, error: { code: -32000, message: "It broke.", data: 1 } });
  else if (params?.name === "question" && !params.requestState)
    send({ id, result: { resultType: "input_required", requestState: "the server's" } });
  else send({ id, result: { content: [], params, pid: process.pid, store: process.env.SPRAG_STORE } });
}
