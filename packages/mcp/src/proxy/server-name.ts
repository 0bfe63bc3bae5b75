import { basename } from "node:path";
import { sha256Hex } from "@sprag/core";
import { type Firewall, ledgerOf } from "@sprag/firewall";

/** One URL may serve a test account and a live one, and then only the token or a header tells them apart. */
interface Account {
  readonly url: URL;
  readonly token?: string;
  readonly headers?: Readonly<Record<string, string>>;
}

/**
 * A server's name, or else its account or its whole command line. The environment is no part of it: a client mixes a
 * server's variables with its own, which change at each start, and no approval or replay would outlast a restart.
 */
export type ServerIdentity = string | Account | readonly [command: string, ...args: string[]];

/**
 * The name of a server in the ledger. Where none was given, its program's or host's stands in, with a hash that tells
 * two of them apart. A command line or a URL may hold a password, so the hash is keyed, by the signing key: an Ed25519
 * signature is always the same, and nobody else can work it out.
 */
export async function nameOf(server: ServerIdentity, firewall: Firewall): Promise<string> {
  if (typeof server === "string") return server;
  const label = "url" in server ? server.url.hostname : basename(server[0]);
  const signer = await ledgerOf(firewall).signer();
  const signature = await signer.sign(Buffer.from(`sprag server name\n${JSON.stringify(server)}`));
  const hash = sha256Hex(Buffer.from(signature).toString("hex")).slice(0, 16);
  // A command that is a whole line, by mistake, must not put its arguments in the name.
  return `${/^[\w.:[\]@+-]{0,100}/.exec(label)?.[0] || "server"}#${hash}`;
}
