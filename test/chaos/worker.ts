import { request } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { governed, NotApplied, openFirewall, SpragError } from "sprag";
import { openLedger } from "sprag/ledger";
import {
  classify,
  defineEffects,
  Ended,
  inThreeSteps,
  jobEffect,
  workerOptions,
} from "../simulation/catalogue.js";

const { store, port, name, timeoutMs } = JSON.parse(process.env.CHAOS);
const ERRORS = { NotApplied, Ended, Error };

async function ask(path: string, body: object) {
  const response = await new Promise((resolve, reject) =>
    request({ host: "127.0.0.1", port, path, method: "POST", agent: false }, resolve)
      .on("error", reject)
      .end(JSON.stringify({ worker: name, ...body })),
  );
  const { result, error, message } = await json(response);
  if (error) throw new ERRORS[error](message);
  return result;
}

const effects = defineEffects((params, options) => ask("/read", { params, options }));

async function open() {
  for (;;) {
    let ledger: Awaited<ReturnType<typeof openLedger>> | undefined;
    try {
      ledger = await openLedger(store, { create: false, timeoutMs });
      const onEvent = ({ type }) =>
        (type === "claimed" || type === "resent") && process.send({ claimed: true });
      return await openFirewall({ store: ledger, ...workerOptions(effects), onEvent });
    } catch (error) {
      if (error.code !== "store_unavailable") throw error;
      await ledger?.close();
      await setTimeout(100);
    }
  }
}

async function call({ kind, params, context }, run) {
  if (kind === "accept" || kind === "finish")
    return inThreeSteps(firewall, jobEffect(kind, params.id), context);
  const { scope, mission, key } = context;
  const operation = key && `${scope}/${mission}/${key}`;
  return governed(firewall, { tool: kind, effect: effects[kind], classify }, (_, { id, fence, params }) => {
    run.started = true;
    return ask("/send", { request: { scope, kind, operation, attemptId: id, fence, params } });
  })(params, context);
}

process.on("disconnect", () => process.exit());
const firewall = await open();
process.on("message", async (intent) => {
  const run = { started: false };
  const outcome = await call(intent, run).catch((error) => {
    if (!(error instanceof SpragError)) throw error;
    return { ...error, status: error.code, message: error.message };
  });
  process.send({ ...run, outcome });
});
process.send({ ready: true });
