import {
  A_FUNCTION,
  A_SIGNAL,
  ANYTHING,
  checkOptions,
  errorText,
  type Requirement,
  SpragError,
  sha256Hex,
  systemRuntime,
} from "@sprag/core";
import type { Firewall, ScopeFilter } from "@sprag/firewall";
import { endpointOf, post } from "./endpoint.js";
import { type Notice, requestFeed } from "./feed.js";
import { payloadOf } from "./payload.js";
import { keysOf, signedHeaders } from "./signature.js";

/** Where a notifier posts, and how it signs. */
export interface NotifierOptions extends ScopeFilter {
  /** Notifiers with the same URL and scope share the work. Each other URL is told of every request. */
  readonly url: string | URL;
  /** `whsec_` and then 24 to 64 random bytes in base64. While you change it, give the new one and the old. */
  readonly secret: string | readonly string[];
  /** How long the endpoint has to answer. It is 15 seconds unless set. */
  readonly timeoutMs?: number;
  /** How often `run` looks for new requests. It is a second unless set. */
  readonly pollMs?: number;
  /** Told of each try, once it is recorded. Unless it is set, `run` gives a process warning for each that fails. */
  readonly onDelivery?: (delivery: Delivery) => unknown;
}

/** One try at posting one request. */
export interface Delivery {
  /** The `webhook-id`. It is the same for every try, so that the endpoint can drop a repeat. */
  readonly id: string;
  readonly requestId: string;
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

/** Posts a scope's waiting requests to one endpoint. */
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
const OPTIONS: Readonly<Record<keyof NotifierOptions, Requirement>> = {
  url: ["a URL", (value) => typeof value === "string" || value instanceof URL],
  secret: ANYTHING,
  scope: ANYTHING,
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
 * Makes a notifier, which posts a Standard Webhook for each request that waits for an owner. Its progress is in the
 * ledger, so a restart loses none. A request is tried until the endpoint accepts it or it no longer waits.
 *
 * @example
 * const stop = new AbortController();
 * await notifier(firewall, { url: "https://ops.example.com/sprag", secret }).run({ signal: stop.signal });
 *
 * @throws SpragError `invalid_argument`, or `invalid_key` for the secret.
 */
export function notifier(firewall: Firewall, options: NotifierOptions): Notifier {
  checkOptions("notifier", options, OPTIONS, ["url"]);
  const { scope, timeoutMs = 15_000, pollMs = 1000, onDelivery } = options;
  const url = endpointOf(options.url);
  const keys = keysOf(options.secret);
  // Hashed, because a URL may be a secret.
  const feed = requestFeed(firewall, `webhook:${sha256Hex(url.href)}`, { scope });

  async function send(notice: Notice): Promise<{ delivery: Delivery; pauseMs?: number }> {
    const { request, tries } = notice;
    const id = `msg_${notice.id}`;
    const body = JSON.stringify(payloadOf(firewall.ledgerId, request));
    const headers = signedHeaders(keys, id, systemRuntime.now(), body);
    const { retryAfterMs = 0, ...answer } = await post(url, headers, body, timeoutMs);
    const tried = { id, requestId: request.id, tries, ...answer };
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

function warnOfFailure({ requestId, problem }: Delivery): void {
  if (problem) warn(`The webhook for ${requestId} will be tried again. ${problem}`);
}

function warn(message: string): void {
  process.emitWarning(message, "SpragWarning");
}
