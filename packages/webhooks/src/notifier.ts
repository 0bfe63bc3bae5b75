import {
  A_FLAG,
  A_FUNCTION,
  A_NAME,
  A_SIGNAL,
  ANYTHING,
  checkOptions,
  errorText,
  type Requirement,
  SpragError,
  sha256Hex,
  systemRuntime,
} from "@sprag/core";
import { type Firewall, onlyScopeOf, type ScopesFilter } from "@sprag/firewall";
import { subscriptionTo } from "./catch-up.js";
import { endpointOf, post } from "./endpoint.js";
import { WEBHOOK_EVENTS, type WebhookEvent } from "./events.js";
import { feedOf, type Notice } from "./feed.js";
import { keysOf, signedHeaders } from "./signature.js";

/** Where a notifier posts, and how it signs. */
export interface NotifierOptions extends ScopesFilter {
  /** Notifiers with the same URL share the work that they have in common. Each other URL is told of everything. */
  readonly url: string | URL;
  /** `whsec_` and then 24 to 64 random bytes in base64. While you change it, give the new one and the old. */
  readonly secret: string | readonly string[];
  /** What to tell of. It is `["request.pending"]` unless set. */
  readonly events?: readonly WebhookEvent[];
  /** How long the endpoint has to answer. It is 15 seconds unless set. */
  readonly timeoutMs?: number;
  /** How often `run` looks for new events. It is a second unless set. */
  readonly pollMs?: number;
  /** Told of each try, once it is recorded. Unless it is set, `run` gives a process warning for each that fails. */
  readonly onDelivery?: (delivery: Delivery) => unknown;
}

/** One try at posting one webhook. */
export interface Delivery {
  /** The `webhook-id`. It is the same for every try, so that the endpoint can drop a repeat. */
  readonly id: string;
  readonly type: WebhookEvent;
  readonly scope: string;
  /** Absent only for an attempt that ran on no request. */
  readonly requestId?: string;
  /** With `attempt.settled`. */
  readonly attemptId?: string;
  /** Counts from 1, and includes this try. */
  readonly tries: number;
  readonly delivered: boolean;
  /** The HTTP status, if there was a reply. */
  readonly status?: number;
  /** Why it failed. */
  readonly problem?: string;
  /** How long after a failure the next try is due. */
  readonly retryInMs?: number;
}

/** Posts events to one endpoint. */
export interface Notifier {
  /**
   * Tries each webhook that is due now, once. It stops early if the endpoint is down or asks for a pause.
   *
   * @throws SpragError `not_found` if the endpoint answers 410 Gone, or `store_unavailable`.
   */
  deliver(): Promise<Delivery[]>;
  /**
   * Delivers until `signal` aborts, and then finishes the post that is under way. It waits out a store that cannot
   * be reached, with a process warning.
   *
   * @throws SpragError `not_found` if the endpoint answers 410 Gone, or `firewall_closed`.
   */
  run(options?: { readonly signal?: AbortSignal }): Promise<void>;
}

const A_SPAN: Requirement = [
  "a whole number of milliseconds, from 1 to 3,600,000",
  (value) => Number.isInteger(value) && Number(value) >= 1 && Number(value) <= 3_600_000,
];
const SOME_EVENTS: Requirement = [
  `a list with at least one of ${WEBHOOK_EVENTS.join(", ")}`,
  (value) => Array.isArray(value) && value.length > 0 && value.every((type) => WEBHOOK_EVENTS.includes(type)),
];
const OPTIONS: Readonly<Record<keyof NotifierOptions, Requirement>> = {
  url: ["a URL", (value) => typeof value === "string" || value instanceof URL],
  secret: ANYTHING,
  scope: A_NAME,
  allScopes: A_FLAG,
  events: SOME_EVENTS,
  timeoutMs: A_SPAN,
  pollMs: A_SPAN,
  onDelivery: A_FUNCTION,
};

const FIRST_RETRY_MS = 5000;
const LONGEST_RETRY_MS = 600_000;
/** What a lease allows, beyond the post, for recording its answer. */
const RECORDING_MS = 15_000;
/** These speak of the endpoint and not of one message, so the next message would fare no better. */
const OVERLOADED: readonly (number | undefined)[] = [undefined, 429, 502, 503, 504];

/**
 * Makes a notifier, which posts a Standard Webhook for each request that waits for an owner, or for other `events`.
 * Its progress is in the ledger, so a restart loses none. It also records the requests that have escalated or run out.
 *
 * @example
 * const stop = new AbortController();
 * await notifier(firewall, { url: "https://ops.example.com/sprag", secret }).run({ signal: stop.signal });
 *
 * @throws SpragError `invalid_argument`, or `invalid_key` for the secret.
 */
export function notifier(firewall: Firewall, options: NotifierOptions): Notifier {
  checkOptions("notifier", options, OPTIONS, ["url"]);
  const { events = ["request.pending"], timeoutMs = 15_000, pollMs = 1000, onDelivery } = options;
  const url = endpointOf(options.url);
  const keys = keysOf(options.secret);
  // Hashed, because a URL may be a secret.
  const endpoint = `webhook:${sha256Hex(url.href)}`;
  const subscriptions = [...new Set(events)].map((type) => subscriptionTo(type, endpoint));
  const feed = feedOf(firewall, onlyScopeOf("notifier", options), subscriptions);

  async function send(notice: Notice): Promise<{ delivery: Delivery; pauseMs?: number }> {
    const { payload, tries } = notice;
    const { type, data } = payload;
    const id = `msg_${notice.id}`;
    const body = JSON.stringify(payload);
    const headers = signedHeaders(keys, id, systemRuntime.now(), body);
    const { retryAfterMs = 0, ...answer } = await post(url, headers, body, timeoutMs);
    const tried = {
      ...{ id, type, scope: data.scope },
      ...(data.requestId !== undefined && { requestId: data.requestId }),
      ...("attemptId" in data && { attemptId: data.attemptId }),
      ...{ tries, ...answer },
    };
    if (answer.problem === undefined) {
      await notice.done();
      return { delivery: { ...tried, delivered: true } };
    }
    const retryInMs = Math.max(backoffMs(tries), retryAfterMs);
    await notice.retryIn(retryInMs);
    const delivery = { ...tried, delivered: false, retryInMs };
    return OVERLOADED.includes(answer.status) ? { delivery, pauseMs: retryAfterMs } : { delivery };
  }

  /** Returns how long the endpoint asked to be left alone. */
  async function round(report: (delivery: Delivery) => unknown, signal?: AbortSignal): Promise<number> {
    for await (const notice of feed.due(timeoutMs + RECORDING_MS)) {
      const { delivery, pauseMs } = await send(notice);
      await report(delivery);
      if (delivery.status === 410) {
        throw new SpragError(
          "not_found",
          "The endpoint answered 410 Gone: it wants no more webhooks. Give another URL.",
        );
      }
      if (pauseMs !== undefined || signal?.aborted) return pauseMs ?? 0;
    }
    return 0;
  }

  return {
    async deliver() {
      const deliveries: Delivery[] = [];
      await round((delivery) => {
        deliveries.push(delivery);
        return onDelivery?.(delivery);
      });
      return deliveries;
    },

    async run(given = {}) {
      checkOptions("run", given, { signal: A_SIGNAL });
      const { signal } = given;
      for (let outages = 0; !signal?.aborted; ) {
        let pauseMs: number;
        try {
          pauseMs = await round(onDelivery ?? warnOfFailure, signal);
          outages = 0;
        } catch (error) {
          if (!(error instanceof SpragError && error.code === "store_unavailable")) throw error;
          if (outages++ === 0) warn(`Webhooks wait for the store: ${errorText(error)}`);
          pauseMs = 0;
        }
        await systemRuntime.sleep(Math.max(pollMs, pauseMs), signal);
      }
    },
  };
}

function backoffMs(tries: number): number {
  const ceilingMs = Math.min(FIRST_RETRY_MS * 2 ** (tries - 1), LONGEST_RETRY_MS);
  return Math.round(ceilingMs * (0.75 + systemRuntime.random() / 4));
}

function warnOfFailure({ requestId, attemptId, problem }: Delivery): void {
  if (problem) warn(`The webhook for ${attemptId ?? requestId} will be tried again. ${problem}`);
}

function warn(message: string): void {
  process.emitWarning(message, "SpragWarning");
}
