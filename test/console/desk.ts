import { consoleHandler } from "sprag/console";
import { expect } from "vitest";
import { openShop } from "../support/shop.js";

/** The shop, with a console in front that believes the headers `x-owner` and `x-scope`, as a host's proxy might set. */
export async function openDesk({ console: mounted = {}, ...options } = {}) {
  const parts = await openShop(options);
  // As in `sprag console`, the process that serves has no policy and no effects.
  const { firewall } = await parts.worker({ effects: undefined, policy: undefined });
  const handler = consoleHandler(firewall, {
    authenticate: ({ headers }) =>
      headers.has("x-owner") && { owner: headers.get("x-owner"), scope: headers.get("x-scope") ?? undefined },
    ...mounted,
  });

  async function call(path, body?, headers = {}) {
    const response = await handler(
      new Request(new URL(path, "http://localhost/api/"), {
        method: body === undefined ? "GET" : "POST",
        body: typeof body === "object" ? JSON.stringify(body) : body,
        headers: { "x-owner": "ana", "content-type": "application/json", ...headers },
      }),
    );
    const next = /^<(.*)>; rel="next"$/.exec(response.headers.get("link") ?? "")?.[1];
    return { status: response.status, body: await response.json(), next };
  }

  /** Every page of a list, by its `Link` headers. */
  async function pagesOf(path, headers = {}) {
    const pages = [];
    for (let url = new URL(path, "http://localhost/api/"); url; ) {
      const { status, body, next } = await call(url.href, undefined, headers);
      if (status !== 200) throw new Error(`${url} gave ${status}: ${body.message}`);
      pages.push(body);
      url = next && new URL(next, url);
    }
    return pages;
  }

  return {
    ...parts,
    handler,
    call,
    pagesOf,
    list: async (path, headers?) => (await pagesOf(path, headers)).flat(),
    ask: async (orderId = "A1", context = {}) =>
      (await parts.refundOrder({ orderId, cents: 9000 }, context)).request,
  };
}

export const refusal = (status, code) => ({ status, body: { code, message: expect.any(String) } });
