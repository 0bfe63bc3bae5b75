import { A_FUNCTION, checkOptions, type Requirement } from "@sprag/core";
import { type Firewall, owner } from "@sprag/firewall";
import { type Context, Hono } from "hono";
import { answers } from "./answers.js";
import { checkLength } from "./body.js";
import { buildPages, type Pages } from "./pages.js";
import { inspectors } from "./queries/inspector.js";
import { reads } from "./reads.js";
import { answerError, Refusal } from "./refusal.js";
import type { RunRoot } from "./run-root.js";
import { runs } from "./runs.js";
import { type ConsoleSession, type SignedIn, scopesOf } from "./session.js";
import { siteCheck } from "./site.js";

export interface ConsoleOptions {
  /** The host's sign-in. It is asked on every call of the API, and gives nothing for a stranger. */
  authenticate(
    request: Request,
  ): ConsoleSession | null | undefined | Promise<ConsoleSession | null | undefined>;
  /** Where owners open it, such as `["https://admin.example.com"]`. Unless set, only loopback is served. */
  readonly origins?: readonly string[];
  /** The path that it is mounted at, such as `"/approvals"`. Leave it out where the host's router strips that. */
  readonly basePath?: string;
  /** Where "Sign in again" leads when `authenticate` gives nothing. Unless set, it is the console's own page. */
  readonly signInUrl?: string;
  /** What `openRuns` or `openArchive` gave. Without its root, a run shows the paths that it changed and no lines. */
  readonly roots?: readonly RunRoot[];
}

const OPTIONS: Readonly<Record<keyof ConsoleOptions, Requirement>> = {
  authenticate: A_FUNCTION,
  signInUrl: [
    'a path such as "/login", or an http(s) URL',
    (value) => typeof value === "string" && /^(?:\/|https?:\/\/)/.test(value),
  ],
  roots: [
    "a list of what openRuns or openArchive gave",
    (value) => Array.isArray(value) && value.every((root) => typeof root?.diff === "function"),
  ],
  origins: ["a list of one or more origins", (value) => Array.isArray(value) && value.length > 0],
  basePath: [
    'a plain path such as "/approvals"',
    (value) => typeof value === "string" && /^(?:\/[\w.~-]+)*\/?$/.test(value),
  ],
};

const HEADERS = {
  "Cache-Control": "no-store",
  "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Referrer-Policy": "same-origin",
  // The page believes no reply without this, since a host's sign-in or proxy may answer in the console's place.
  "Sprag-Console": "1",
  "X-Content-Type-Options": "nosniff",
  "X-Frame-Options": "DENY",
};

let pages: Promise<Pages> | undefined;

/** A page holds no data, so it is served to anyone. A token in the fragment could not be checked here anyway. */
async function page(context: Context, name: keyof Pages): Promise<Response> {
  pages ??= buildPages();
  const { html, policy } = (await pages)[name];
  return context.html(html, 200, { "Content-Security-Policy": `${policy}; frame-ancestors 'none'` });
}

function scopeAsked({ req }: Context, scopes: readonly [string, ...string[]]): string {
  const [scope = scopes[0], ...others] = req.queries("scope") ?? [];
  if (scopes.includes(scope) && others.every((other) => other === scope)) return scope;
  const own = scopes.map((name) => JSON.stringify(name)).join(", ");
  throw new Refusal(403, "foreign_scope", `You are signed in to ${own} only.`);
}

function api(firewall: Firewall, options: ConsoleOptions): Hono<SignedIn> {
  const inspectorOf = inspectors(firewall);
  return new Hono<SignedIn>()
    .use(async (c, next) => {
      const session = await options.authenticate(c.req.raw);
      if (!session) {
        const message = "Sign in, or open the whole link that started the console.";
        return c.json({ code: "unauthenticated", message, signInUrl: options.signInUrl }, 401);
      }
      const { owner: name, key } = session;
      const scopes = scopesOf(session);
      const scope = scopeAsked(c, scopes);
      // A page says whom it shows, so that nothing is read or answered as somebody who has signed in since.
      if (c.req.queries("as")?.some((shown) => shown !== name))
        throw new Refusal(409, "session_changed", `You are now signed in as ${name}, so nothing was done.`);
      checkLength(c.req.raw);
      c.set("name", name);
      c.set("scope", scope);
      c.set("scopes", scopes);
      c.set("owner", owner(firewall, name, { scope, key }));
      c.set("inspector", inspectorOf(scope, name));
      c.set("inspectorOf", (other) => inspectorOf(other, name));
      await next();
    })
    .route("/", reads(firewall))
    .route("/", runs(firewall, options.roots ?? []))
    .route("/", answers());
}

/**
 * The console as a standard `fetch` handler, for a host to mount behind its own sign-in.
 *
 * @example
 * const handler = consoleHandler(firewall, {
 *   origins: ["https://admin.example.com"],
 *   basePath: "/approvals",
 *   authenticate: async (request) => {
 *     const user = await sessions.find(request.headers.get("cookie"));
 *     return user?.mayApprove ? { owner: user.name, scope: user.tenant } : undefined;
 *   },
 * });
 *
 * @throws SpragError `invalid_argument`, naming the option.
 */
export function consoleHandler(
  firewall: Firewall,
  options: ConsoleOptions,
): (request: Request) => Promise<Response> {
  checkOptions("consoleHandler", options, OPTIONS, ["authenticate"]);
  const checkSite = siteCheck(options.origins);
  const base = options.basePath?.replace(/\/$/, "") ?? "";

  const app = new Hono({ strict: false })
    .use(async (c, next) => {
      for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
      checkSite(c.req.raw);
      await next();
    })
    .get(base || "/", (c) => page(c, "console"))
    .get(`${base}/verify.html`, (c) => page(c, "verifier"))
    // It lies under `api/`, so that a host which guards only that asks for its sign-in on the way.
    .get(`${base}/api/enter`, (c) => c.redirect("../"))
    .route(`${base}/api`, api(firewall, options))
    .notFound((c) => c.json({ code: "not_found", message: "The console has no such path." }, 404))
    .onError(answerError);
  return async (request) => app.fetch(request);
}
