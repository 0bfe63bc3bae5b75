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
import type { ConsoleSession, SignedIn } from "./session.js";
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
  /** What `openRuns` or `openArchive` gave. Without its root, a run shows the paths that it changed and no lines. */
  readonly roots?: readonly RunRoot[];
}

const OPTIONS: Readonly<Record<keyof ConsoleOptions, Requirement>> = {
  authenticate: A_FUNCTION,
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

function api(firewall: Firewall, options: ConsoleOptions): Hono<SignedIn> {
  const inspectorOf = inspectors(firewall);
  return new Hono<SignedIn>()
    .use(async (c, next) => {
      const session = await options.authenticate(c.req.raw);
      if (!session)
        throw new Refusal(
          401,
          "unauthenticated",
          "Sign in, or open the whole link that started the console.",
        );
      const { owner: name, scope = "default", key } = session;
      if (c.req.queries("scope")?.some((asked) => asked !== scope))
        throw new Refusal(403, "foreign_scope", `You are signed in to the scope "${scope}" only.`);
      checkLength(c.req.raw);
      c.set("name", name);
      c.set("scope", scope);
      c.set("owner", owner(firewall, name, { scope, key }));
      c.set("inspector", inspectorOf(scope));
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
    .route(`${base}/api`, api(firewall, options))
    .notFound((c) => c.json({ code: "not_found", message: "The console has no such path." }, 404))
    .onError(answerError);
  return async (request) => app.fetch(request);
}
