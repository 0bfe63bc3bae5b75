import { domainToASCII } from "node:url";
import { z } from "zod";
import { refuse } from "./refuse.js";

/** One bare address, in lower case with its domain in ASCII. Dots and `+tags` are kept. */
export function email(): z.ZodType<string, string> {
  return z.string().transform((text, context) => {
    const [, local, domain = ""] = /^([^@]+)@([^@/?#\\%\s]+?)\.?$/.exec(text.trim()) ?? [];
    const address = `${local?.toLowerCase()}@${domainToASCII(domain)}`;
    return local !== undefined && z.regexes.html5Email.test(address)
      ? address
      : refuse(context, "must be one bare email address, like ana@example.com");
  });
}

/**
 * An absolute URL in the form that its server sees: lower-case host, no default port, no `..`, uniform
 * escapes and no fragment. One with a user name or password is refused.
 */
export function url(): z.ZodType<string, string> {
  return z.string().transform((text, context) => {
    const parsed = URL.canParse(text) ? new URL(text) : undefined;
    if (!parsed?.hostname) return refuse(context, "must be an absolute URL, like https://example.com/page");
    if (parsed.username || parsed.password) {
      return refuse(context, "must not hold a user name or password: pass those as secret params");
    }
    parsed.hostname = parsed.hostname.toLowerCase().replace(/\.$/, "");
    parsed.hash = "";
    if (parsed.search === "") parsed.search = "";
    return parsed.href.replace(/%[0-9a-f]{2}/gi, (escaped) => {
      const character = String.fromCharCode(Number.parseInt(escaped.slice(1), 16));
      return /[\w.~-]/.test(character) ? character : escaped.toUpperCase();
    });
  });
}
