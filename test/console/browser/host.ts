import { once } from "node:events";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { consoleHandler } from "sprag/console";
import { onTestFinished } from "vitest";

/**
 * An application that mounts the console behind its cookie sign-in. Without a session, every path of the console
 * redirects to the sign-in page, which answers 200. `users` gives each user's session, and `expire` ends them all.
 */
export async function openHost(firewall, users, options = {}) {
  const sessions = new Map();
  let cookie: string;
  const handler = consoleHandler(firewall, {
    authenticate: ({ headers }) =>
      sessions.get(new RegExp(`${cookie}=([\\w-]+)`).exec(headers.get("cookie"))?.[1]),
    ...options,
  });
  const links = (back) =>
    Object.keys(users).map((user) => `<a href="/enter?${new URLSearchParams({ user, back })}">${user}</a>`);
  const { fetch } = new Hono()
    .all("/login", (c) => c.html(`<h1>Who are you?</h1>${links(c.req.query("back"))}`))
    .get("/enter", (c) => {
      const id = crypto.randomUUID();
      sessions.set(id, users[c.req.query("user")]);
      setCookie(c, cookie, id, { httpOnly: true, sameSite: "Lax" });
      return c.redirect(c.req.query("back") ?? "/ops/approvals");
    })
    .use("/ops/*", async (c, next) =>
      sessions.has(getCookie(c, cookie)) ? next() : c.redirect(`/login?back=${c.req.path}`),
    )
    .mount("/ops/approvals", handler);
  const server = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  await once(server, "listening");
  const { port } = server.address();
  // A browser shares a host's cookies between its ports.
  cookie = `session${port}`;
  return {
    url: `http://127.0.0.1:${port}/ops/approvals`,
    signIn: (user) => `http://127.0.0.1:${port}/enter?user=${user}`,
    expire: () => sessions.clear(),
  };
}
