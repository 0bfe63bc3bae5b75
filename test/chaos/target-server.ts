import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { json } from "node:stream/consumers";
import { NotApplied } from "sprag";
import { Ended } from "../simulation/catalogue.js";
import type { Steps } from "../simulation/stage.js";
import type { Request, Target } from "../simulation/target.js";

/** Serves the target on a loopback port. */
export async function serveTarget(
  target: Target,
  workers: ReadonlyMap<string, Steps>,
  onSend: (request: Request) => void,
): Promise<Server> {
  const server = createServer(async (incoming, response) => {
    try {
      const { worker, params, options, request } = await json(incoming);
      const caller = workers.get(worker);
      if (request) onSend(request);
      const result = await (request ? target.send(caller, request) : target.read(caller, params, options));
      response.end(JSON.stringify({ result }));
    } catch (error) {
      const kind = error instanceof NotApplied ? "NotApplied" : error instanceof Ended ? "Ended" : "Error";
      response.end(JSON.stringify({ error: kind, message: error.message }));
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return server;
}
