import type { Owner } from "@sprag/firewall";
import type { Jwk } from "@sprag/receipts";
import type { Inspector } from "./queries/inspector.js";

/** Who is at the console, as the host's sign-in knows them. */
export interface ConsoleSession {
  /** The name that answers are recorded under. */
  readonly owner: string;
  /** The only scope that they see and answer in. It is `"default"` unless set. */
  readonly scope?: string;
  /** The owner's private key, on a ledger with signed owners. It never reaches the browser. */
  readonly key?: Jwk;
}

/** What the API's routes are given, once a request is known to be an owner's. */
export interface SignedIn {
  Variables: { name: string; scope: string; owner: Owner; inspector: Inspector };
}
