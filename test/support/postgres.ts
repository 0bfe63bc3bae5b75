import { execFile, execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import {
  appendFileSync,
  chownSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

const DEBIAN = "/usr/lib/postgresql";

/** Where a program is installed, on the PATH or in `others`. */
export function findProgram(name: string, others: string[] = []): string | undefined {
  const folders = [...(process.env.PATH ?? "").split(delimiter), ...others];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

/** The path of `pg_ctl`, or `undefined` when PostgreSQL's server is not installed. */
export function findPostgres(): string | undefined {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  return findProgram(
    "pg_ctl",
    versions.map((version) => join(DEBIAN, version, "bin")),
  );
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** A new folder, as options that run a server in it. PostgreSQL and PgBouncer refuse to run as root. */
export function serverHome(parent = tmpdir()): { cwd: string; uid?: number; gid?: number } {
  const cwd = mkdtempSync(join(parent, "sprag-postgres-"));
  if (process.getuid?.() !== 0) return { cwd };
  const id = (flag: string) => Number(execFileSync("id", [flag, "postgres"], { encoding: "utf8" }));
  const [uid, gid] = [id("-u"), id("-g")];
  chownSync(cwd, uid, gid);
  return { cwd, uid, gid };
}

export interface PostgresServer {
  /** The superuser's URL, with its password. */
  readonly url: string;
  readonly port: number;
  /** Holds its data and its log. */
  readonly folder: string;
  /** Starts the server again on the same port and data, and waits until it has recovered. */
  start(): Promise<void>;
  /** Stops it in immediate mode, as a crash would. */
  stop(): Promise<void>;
  restart(): Promise<void>;
  /** Stops it and deletes its data. This also happens when the process exits. */
  destroy(): void;
}

/** Starts a throwaway server on a free loopback port. `settings` are lines of postgresql.conf. */
export async function startPostgres(
  settings: Record<string, string | number> = {},
  parent?: string,
): Promise<PostgresServer> {
  const program = findPostgres();
  if (!program) throw new Error("PostgreSQL is not installed. On Debian: apt-get install postgresql");
  const home = serverHome(parent);
  const [data, log, passwordFile] = ["data", "log", "password"].map((name) => join(home.cwd, name)) as [
    string,
    string,
    string,
  ];
  const control = (...args: string[]) => promisify(execFile)(program, ["-D", data, ...args], home);
  const destroy = () => {
    process.off("exit", destroy);
    spawnSync(program, ["-D", data, "stop", "-m", "immediate"], home);
    rmSync(home.cwd, { recursive: true, force: true });
  };
  process.on("exit", destroy);

  const password = randomUUID();
  writeFileSync(passwordFile, password);
  await control("init", "-o", "-U postgres --pwfile=password --auth=md5 -E UTF8 --no-locale --no-sync");
  const port = await freePort();
  const all = {
    listen_addresses: "127.0.0.1",
    port,
    unix_socket_directories: "",
    max_connections: 200,
    ...settings,
  };
  appendFileSync(
    join(data, "postgresql.conf"),
    Object.entries(all)
      .map(([name, value]) => `${name} = '${value}'\n`)
      .join(""),
  );

  const start = async () => {
    await control("start", "-l", log).catch((cause) => {
      throw new Error(`PostgreSQL did not start:\n${readFileSync(log, "utf8").slice(-2000)}`, { cause });
    });
  };
  const stop = async () => void (await control("stop", "-m", "immediate"));
  await start();
  const url = `postgres://postgres:${password}@127.0.0.1:${port}/postgres`;
  return { url, port, folder: home.cwd, start, stop, restart: () => stop().then(start), destroy };
}

/** The URL of a ledger in a schema of its own on the same database. */
export function withSchema(url: string, schema = `test_${randomUUID().replaceAll("-", "")}`): string {
  const store = new URL(url);
  store.searchParams.set("sprag_schema", schema);
  return store.href;
}

/** Runs SQL from outside Sprag, in the schema that the URL names, and returns the last statement's rows. */
export async function runSql(url: string, text: string): Promise<Record<string, unknown>[]> {
  const client = new pg.Client({ connectionString: url });
  await client.connect();
  try {
    const schema = new URL(url).searchParams.get("sprag_schema") ?? "sprag";
    await client.query(`set search_path = ${client.escapeIdentifier(schema)}`);
    return [await client.query(text)].flat().at(-1)?.rows ?? [];
  } finally {
    await client.end();
  }
}
