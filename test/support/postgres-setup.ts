import { rm } from "node:fs/promises";
import { ledgerParent } from "./memory.js";
import { startPostgres } from "./postgres.js";

/** Starts the one server that the `postgres` project's tests share. None of them crashes it, so it need not sync. */
export default async function setup(project) {
  const server = await startPostgres(
    { fsync: "off", full_page_writes: "off", autovacuum: "off" },
    ledgerParent,
  );
  project.provide("postgresUrl", server.url);
  return async () => {
    // There are tens of thousands of files by now. Deleting them in one blocking call trips vitest's own timers.
    await server.stop();
    await rm(server.folder, { recursive: true });
    server.destroy();
  };
}
