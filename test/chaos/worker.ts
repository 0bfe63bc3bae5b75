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
/** The target's replies are held this long, and handed on together, so that calls keep in step and share commits. */
const GATHER_MS = 12;
let gathering: Promise<unknown> | undefined;

async function ask(path: string, body: object) {
  const response = await new Promise((resolve, reject) =>
    request({ host: "127.0.0.1", port, path, method: "POST", agent: false }, resolve)
      .on("error", reject)
      .end(JSON.stringify({ worker: name, ...body })),
  );
  const { result, error, message } = await json(response);
  gathering ??= setTimeout(GATHER_MS).then(() => (gathering = undefined));
  await gathering;
  if (error) throw new ERRORS[error](message);
  return result;
}

const effects = defineEffects((params, options) => ask("/read", { params, options }));

/** The scope of each call that has heard of a commit in this turn of the event loop. */
const committed = new Map<string, string>();

/** A store answers all the calls of a commit in one turn of the event loop, and no turn has two commits. */
function onEvent({ type, scope, seq, attemptId }) {
  if (type === "claimed" || type === "resent") process.send({ claimed: attemptId });
  if (!["claimed", "resent", "settled", "blocked", "requested"].includes(type)) return;
  if (committed.size === 0)
    process.nextTick(() => {
      if (committed.size > 1) process.send({ shared: [...committed.values()] });
      committed.clear();
    });
  committed.set(attemptId ?? `${scope} ${seq}`, scope);
}

async function open() {
  for (;;) {
    let ledger: Awaited<ReturnType<typeof openLedger>> | undefined;
    try {
      ledger = await openLedger(store, { create: false, timeoutMs });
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
process.on("message", (calls) => calls.forEach(answer));
process.send({ id: "ready" });

async function answer({ id, ...intent }) {
  const run = { started: false };
  const outcome = await call(intent, run).catch((error) => {
    if (!(error instanceof SpragError)) throw error;
    return { ...error, status: error.code, message: error.message };
  });
  process.send({ id, ...run, outcome });
}
