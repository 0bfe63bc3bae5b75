import { timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { SpragError, sha256Hex } from "@sprag/core";

const MIN_TOKEN_LENGTH = 16;

/** Where the proxy listens, and for whom. */
export interface Access {
  readonly host: string;
  readonly port: number;
  /** Clients must send it as a bearer token. */
  readonly token?: string;
  /** The names, besides loopback's and `host`, by which clients may address the proxy. */
  readonly allowedHosts?: readonly string[];
}

const isLoopback = (host: string) => /^(?:localhost|::1|127(?:\.\d{1,3}){3})$/.test(host);

/** @throws SpragError `invalid_argument` */
export function checkAccess({ host, token }: Access): void {
  if (token === undefined ? isLoopback(host) : token.length >= MIN_TOKEN_LENGTH) return;
  const cause =
    token === undefined
      ? `${host} is not a loopback address, so clients need a token`
      : "The token is too short";
  throw new SpragError(
    "invalid_argument",
    `${cause}. Set SPRAG_PROXY_TOKEN to ${MIN_TOKEN_LENGTH} or more random characters.`,
  );
}

/** Why a request is turned away. `Host` and `Origin` are checked so that no web page can reach the proxy. */
export function objectionTo(
  { host = "", origin, authorization = "" }: IncomingHttpHeaders,
  access: Access,
): readonly [status: number, message: string] | undefined {
  const [, bracketed, bare] = /^(?:\[(.+)\]|([^:]+))(?::\d+)?$/.exec(host.toLowerCase()) ?? [];
  const name = bracketed ?? bare ?? "";
  const known = [access.host, ...(access.allowedHosts ?? [])].map((allowed) => allowed.toLowerCase());
  if (!isLoopback(name) && !known.includes(name))
    return [403, "The proxy does not answer to this Host. Name it with --allow-host."];
  if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`)
    return [403, "The proxy takes no request from another Origin."];
  if (access.token === undefined) return undefined;
  const given = /^Bearer (.+)$/i.exec(authorization)?.[1] ?? "";
  const same = timingSafeEqual(Buffer.from(sha256Hex(given)), Buffer.from(sha256Hex(access.token)));
  return same ? undefined : [401, "Send the proxy's token as Authorization: Bearer <token>."];
}
