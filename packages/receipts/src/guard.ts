import { A_FUNCTION, type Requirement, SpragError, type SpragErrorCode } from "@sprag/core";
import { isCount } from "./claims.js";
import { chunksOf } from "./lines.js";
import { PERMIT_OPTIONS, type PermitClaims, readPermit } from "./permit.js";
import { A_STORE, type RedeemOptions, useUp } from "./redeem.js";
import { checkOptions, checkSubject, type ExpectedEffect } from "./subject.js";
import { jwksFor, type Keys } from "./trust.js";

/** The request header that carries a permit. */
export const PERMIT_HEADER = "Sprag-Permit";

const MAX_BODY_BYTES = 4 * 1024 * 1024;
const A_SIZE: Requirement = ["a number of bytes", isCount];

export interface GuardOptions<Effect extends ExpectedEffect> extends Omit<RedeemOptions, "effect"> {
  /** Says what a request would do. It may read the body. If it throws, the request is refused. */
  effect(request: Request): Effect | PromiseLike<Effect>;
  /** A longer body is refused. It is 4 MiB unless set. */
  readonly maxBodyBytes?: number;
}

/** What a guarded handler is given. Act on `effect`: the permit covers that, and nothing else in the request. */
export interface Permitted<Effect> {
  readonly effect: Effect;
  readonly permit: PermitClaims;
}

const OWN_FAULTS: readonly SpragErrorCode[] = ["store_unavailable", "invalid_key"];

const STATUS_OF: Partial<Record<SpragErrorCode, number>> = {
  invalid_argument: 400,
  permit_reused: 409,
  stale_fence: 409,
};

/**
 * Wraps a target's handler, so that it runs only for a request that is exactly the effect of a fresh permit, once
 * for each claim, and never for a superseded worker. A refusal is a 4xx response with the JSON `{ code, message }`.
 *
 * @example
 * const handle = guard(
 *   { keys, audience: "bank", store, effect: async (request) => ({ type: "payment.send", params: await request.json() }) },
 *   async (_request, { effect }) => Response.json(await pay(effect.params)),
 * );
 *
 * @throws SpragError `invalid_argument` or `invalid_key` for bad options. The wrapped handler rejects, and nothing
 * runs, if the store or the `keys` function fails.
 */
export function guard<Effect extends ExpectedEffect>(
  options: GuardOptions<Effect>,
  handler: (request: Request, permitted: Permitted<Effect>) => Response | PromiseLike<Response>,
): (request: Request) => Promise<Response> {
  const fields = { ...PERMIT_OPTIONS, effect: A_FUNCTION, store: A_STORE, maxBodyBytes: A_SIZE };
  checkOptions(options, fields, ["effect", "store"]);
  if (typeof handler !== "function") throw new SpragError("invalid_argument", "guard needs a handler.");

  return async (given) => {
    let admitted: Parameters<typeof handler>;
    let keysFailed = false;
    const keys = async (kid: string) => {
      try {
        return await jwksFor(options.keys, kid);
      } catch (error) {
        keysFailed = true;
        throw error;
      }
    };
    try {
      admitted = await admit(given, options, keys);
    } catch (error) {
      // The target's own faults are for its log, and not for its caller.
      if (keysFailed || !(error instanceof SpragError) || OWN_FAULTS.includes(error.code)) throw error;
      const { code, message } = error;
      return Response.json({ code, message }, { status: STATUS_OF[code] ?? 403 });
    }
    return handler(...admitted);
  };
}

/** The signature comes first, so that a stranger's body is never read. */
async function admit<Effect extends ExpectedEffect>(
  given: Request,
  options: GuardOptions<Effect>,
  keys: Keys,
): Promise<[Request, Permitted<Effect>]> {
  const { audience, now, scope, allScopes } = options;
  const permit = await readPermit(given.headers.get(PERMIT_HEADER), { keys, audience, now });
  const body = given.body && (await bodyOf(given.body, options.maxBodyBytes ?? MAX_BODY_BYTES));
  const { url, method, headers, signal } = given;
  const copy = () => new Request(url, { method, headers, signal, body });
  let effect: Effect;
  try {
    effect = await options.effect(copy());
  } catch (cause) {
    throw new SpragError("invalid_argument", "The request cannot be read as an effect.", { cause });
  }
  // An effect of `undefined` would mean that any will do.
  checkSubject(permit, { effect: effect ?? { type: "" }, scope, allScopes });
  await useUp(permit, options);
  return [copy(), { effect, permit }];
}

async function bodyOf(stream: ReadableStream<Uint8Array>, maxBytes: number): Promise<Blob> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let bytes = 0;
  for await (const chunk of chunksOf(stream)) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw new SpragError("invalid_argument", `The body is over ${maxBytes} bytes.`);
    chunks.push(chunk as Uint8Array<ArrayBuffer>);
  }
  return new Blob(chunks);
}
