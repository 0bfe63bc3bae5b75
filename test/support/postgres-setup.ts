import { startPostgres } from "./postgres.js";

/** Starts the one server that the `postgres` project's tests share. None of them crashes it, so it need not sync. */
export default async function setup(project) {
  const server = await startPostgres({ fsync: "off", full_page_writes: "off", autovacuum: "off" });
  project.provide("postgresUrl", server.url);
  return server.destroy;
}
