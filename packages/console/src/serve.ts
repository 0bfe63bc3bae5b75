import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { ANYTHING, checkOptions, errorText, SpragError, sha256Hex, wholeNumber } from "@sprag/core";
import { type Firewall, owner } from "@sprag/firewall";
import { type ConsoleOptions, consoleHandler } from "./handler.js";
import { type ConsoleSession, scopesOf } from "./session.js";

export interface ServeOptions extends ConsoleSession, Pick<ConsoleOptions, "roots"> {
  /** A free one unless set. */
  readonly port?: number;
}

export interface ServedConsole {
  /** The page, with its token in the fragment. Whoever has it answers as the owner. */
  readonly url: string;
  /** Stops serving. The firewall stays open. */
  close(): Promise<void>;
}

const A_PORT = wholeNumber(0, 65_535);

/** Digests have one length, which a comparison in constant time needs. */
const digest = (text: string): Buffer => Buffer.from(sha256Hex(text));

/**
 * Serves the console on loopback, for one owner, under a new random token.
 *
 * @example
 * const { url } = await serveConsole(firewall, { owner: "ana" });
 *
 * @throws SpragError `invalid_argument`, also for a port that is taken; or `owner_unverified` for a missing or wrong key.
 */
export async function serveConsole(firewall: Firewall, options: ServeOptions): Promise<ServedConsole> {
  const fields = {
    owner: ANYTHING,
    scope: ANYTHING,
    scopes: ANYTHING,
    key: ANYTHING,
    roots: ANYTHING,
    port: A_PORT,
  };
  checkOptions("The console", options, fields, ["owner"]);
  const { port = 0, roots, ...session } = options;
  await owner(firewall, session.owner, { scope: scopesOf(session)[0], key: session.key }).check();

  const token = randomBytes(32).toString("base64url");
  const handler = consoleHandler(firewall, {
    roots,
    authenticate({ headers }) {
      const [, given = ""] = /^Bearer (.*)$/i.exec(headers.get("authorization") ?? "") ?? [];
      return timingSafeEqual(digest(given), digest(token)) ? session : undefined;
    },
  });
  const server = createServer(getRequestListener(handler, { overrideGlobalObjects: false }));
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
  } catch (cause) {
    const message = `The console cannot listen on port ${port}: ${errorText(cause)}. Choose another, or 0 for a free one.`;
    throw new SpragError("invalid_argument", message, { cause });
  }
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/#token=${token}`,
    close: () =>
      new Promise((closed) => {
        server.close(() => closed());
        server.closeAllConnections();
      }),
  };
}
