import { type Runtime, SpragError } from "@sprag/core";
import { PostgresDialect, type PostgresOptions, postgresOptions } from "./dialect.js";
import { loadPg } from "./driver.js";

export function isPostgresUrl(store: string): boolean {
  return /^postgres(ql)?:\/\//i.test(store);
}

/** A dialect with a pool of its own. The URL may name its schema, as `?sprag_schema=`. */
export async function dialectAt(
  url: string,
  given: PostgresOptions,
  runtime: Runtime,
): Promise<PostgresDialect> {
  const [, rest = "", query] = /^[^/]*\/\/[^/?#]*([^?]*(?:\?(.*))?)$/s.exec(url) ?? [];
  // A password with a bare / ? or # ends the host early. Its parts would then be looked up, and shown, as names.
  if (rest.includes("@")) throw malformed();
  const inUrl = new URLSearchParams(query).get("sprag_schema") ?? undefined;
  if (inUrl !== undefined && given.schema !== undefined && inUrl !== given.schema) {
    throw new SpragError(
      "invalid_argument",
      "The URL's sprag_schema and the option schema differ. Give one.",
    );
  }
  const options = postgresOptions({ ...given, schema: given.schema ?? inUrl });

  const pg = await loadPg();
  const config = {
    connectionString: url,
    fallback_application_name: "sprag",
    connectionTimeoutMillis: options.timeoutMs,
    allowExitOnIdle: true,
  };
  let name: string;
  try {
    // Never connected. It is the driver's own reading of the URL, with the defaults from the environment.
    const { host, port, database } = new pg.Client(config);
    name = `postgres://${host}:${port}/${database}`;
  } catch (error) {
    // The parser's errors may quote the URL. One from reading a certificate names only its file.
    if (error instanceof Error && "syscall" in error) {
      throw new SpragError(
        "invalid_argument",
        `The PostgreSQL URL names a file that cannot be read: ${error.message}.`,
      );
    }
    throw malformed();
  }
  const pool = new pg.Pool(config);
  return new PostgresDialect({ pool, name, end: () => pool.end() }, options, runtime);
}

function malformed(): SpragError {
  return new SpragError(
    "invalid_argument",
    "The PostgreSQL URL cannot be read. Write postgres://user:password@host:5432/database, and percent-encode any @ / ? # or % in its parts.",
  );
}
