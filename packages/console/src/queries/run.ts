import type { Effect } from "@sprag/core";
import { runs, views } from "@sprag/ledger";
import type { Run } from "@sprag/runs/ledger";
import type { Reader } from "./reader.js";
import {
  type AttemptView,
  attemptView,
  denialsOn,
  type RequestStatus,
  type RunStatus,
  requestStatus,
  runStatus,
} from "./status.js";

type Delivery = Run["deliveries"][number];

/** A deferred call as it stands. The outbox has only its last outcome, which an owner may have overtaken. */
export interface DeliveryView extends Omit<Delivery, "status"> {
  readonly status: Delivery["status"] | AttemptView["status"] | RequestStatus;
  readonly effect?: Effect;
  readonly description?: string;
}

export interface RunView extends Omit<Run, "deliveries"> {
  readonly status: RunStatus;
  readonly deliveries: readonly DeliveryView[];
  /** The owner who refused it, and why. */
  readonly refusal?: { readonly owner: string; readonly reason?: string };
  /** The runs that set out to repair it. A list leaves them out. */
  readonly repairs?: readonly { readonly id: string; readonly number: number }[];
}

/** How many later runs are searched for a run's repairs, which have no index. */
const REPAIRS_WITHIN = 1000;

async function deliveryView(reader: Reader, { message, ...call }: Delivery): Promise<DeliveryView> {
  const request = call.requestId === undefined ? undefined : await reader.owners.request(call.requestId);
  const attemptId = call.attemptId ?? request?.attemptId;
  const attempt = attemptId === undefined ? undefined : await attemptView(reader.tx, attemptId);
  const { effect, description } = attempt?.claim ?? request ?? {};
  // The message of a call that was tried is advice to a model, and that of a cancelled call is the ledger's own.
  if (call.status === "queued" || call.status === "cancelled")
    return { ...call, message, effect, description };
  const status = attempt?.status ?? (request && (await requestStatus(reader, request))) ?? call.status;
  return { ...call, status, attemptId, effect, description };
}

export async function runView(reader: Reader, run: Run): Promise<RunView> {
  const status = await runStatus(reader, run);
  const deliveries = await Promise.all(run.deliveries.map((call) => deliveryView(reader, call)));
  if (status !== "denied" && status !== "declined") return { ...run, status, deliveries };
  const id = run.requestId ?? "";
  const refusal = (await denialsOn(reader.tx, id)).at(-1) ?? (await reader.owners.request(id))?.answer;
  return {
    ...run,
    status,
    deliveries,
    refusal: refusal && { owner: refusal.owner, reason: refusal.reason },
    // The refusal ended it. What was found wrong afterwards only follows from that.
    evidence: run.evidence.filter(({ code }) => code !== "conflict" && code !== "policy"),
  };
}

export async function repairsOf(
  { tx }: Reader,
  { id, number, disposition }: Run,
): Promise<RunView["repairs"]> {
  if (disposition !== "quarantined" && disposition !== "conflict") return [];
  const range = { after: number, last: number + REPAIRS_WITHIN };
  const rows = await views.repairs(tx, { ...range, pattern: `%"parent":"${id}"%` });
  const found = await Promise.all(rows.map((row) => runs.get<Run>(tx, row.id)));
  return found.flatMap((run) => (run?.parent === id ? { id: run.id, number: run.number } : []));
}
