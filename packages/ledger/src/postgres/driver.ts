// A named import would clash with the `createRequire` that many bundles declare in a banner.
import nodeModule from "node:module";
import { errorText, SpragError } from "@sprag/core";

type Pg = typeof import("pg").default;

/** Loads the installed `pg`, or else the copy that a bundler has put into the application's own file. */
export async function loadPg(): Promise<Pg> {
  // A CommonJS bundle has no URL, and needs neither step.
  if (import.meta.url) {
    const require = nodeModule.createRequire(import.meta.url);
    try {
      return require("pg");
    } catch {
      // pg is CommonJS. Inside an ES module bundle, it reaches Node's own modules only through a global `require`.
      globalThis.require ??= require;
    }
  }
  const bundled = await import("pg").catch((cause) => {
    const message = `A PostgreSQL store needs the package pg. Run: npm install pg (${errorText(cause)})`;
    throw new SpragError("store_unavailable", message, { cause });
  });
  return bundled.default;
}
