import { SpragError } from "@sprag/core";
import { Refusal } from "./refusal.js";

const LOOPBACK = /^(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?$/;

function parseOrigin(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.origin.startsWith("http") && url.href === `${url.origin}/`) return url;
  throw new SpragError(
    "invalid_argument",
    `origins has ${JSON.stringify(text)}. Give a scheme and a host with no path, such as "https://admin.example.com".`,
  );
}

/**
 * Gives a check that a request is addressed to the console's own site, and was not sent by another. A foreign `Host`
 * is how a rebound DNS name would read loopback, and a foreign `Origin` how another page would use an owner's cookie.
 */
export function siteCheck(origins: readonly string[] | undefined): (request: Request) => void {
  const own = origins?.map(parseOrigin);
  return ({ headers, url }) => {
    const { host: addressed, protocol } = new URL(url);
    const host = headers.get("host")?.toLowerCase() ?? addressed;
    if (!(own ? own.some((site) => site.host === host) : LOOPBACK.test(host))) {
      const message = "The console is not served at this host. Whoever mounts it names its site in origins.";
      throw new Refusal(403, "foreign_host", message);
    }
    const origin = headers.get("origin");
    if (origin === null) return;
    if (!(own ? own.some((site) => site.origin === origin) : origin === `${protocol}//${host}`))
      throw new Refusal(403, "foreign_origin", "The console takes requests only from its own page.");
  };
}
