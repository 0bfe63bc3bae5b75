import { fileURLToPath } from "node:url";
import { FieldError } from "@sprag/core";

/** The method, which is also the tool's name in the policy and the ledger. */
export const RESOURCE_READ = "resources/read";

/**
 * The file that a `file:` URI names, and the spelling of it that the server is to be given. Any other URI has none.
 *
 * @throws FieldError for one in which a server could find another path.
 */
export function fileIn(uri: string): { readonly path: string; readonly uri: string } | undefined {
  const url = URL.canParse(uri) ? new URL(uri) : undefined;
  if (url ? url.protocol !== "file:" : !/^\s*file:/i.test(uri)) return undefined;
  try {
    // A server that only cuts off the scheme would take a query or a fragment for more of the path.
    if (url && !/[/\\]|%2f|%5c/i.test(url.search + url.hash))
      return { path: fileURLToPath(url), uri: url.href };
  } catch {
    // It names a host, or has an encoded slash.
  }
  throw new FieldError(["uri"], "does not name one local file: write it as file:///absolute/path.");
}
