import { userInfo } from "node:os";
import { SpragError } from "@sprag/core";
import { type Firewall, ledgerOf, type Owner, owner } from "@sprag/firewall";
import type { Admins } from "@sprag/kernel";
import { meta } from "@sprag/ledger";
import type { Jwk } from "@sprag/receipts";
import type { Command } from "commander";
import { readPrivateKey } from "./key-files.js";
import { type StoreOptions, withFirewall, withStoreOptions } from "./store.js";

export interface OwnerOptions extends StoreOptions {
  readonly as?: string;
  /** The path of a private key. */
  readonly key?: string;
}

/** Adds the store's options, `--as` and `--key`. */
export function withOwnerOptions(command: Command, { json = true } = {}): Command {
  return withStoreOptions(command, { json })
    .option("--as <name>", "the owner to record (default: the key's owner, or your user name)")
    .option("--key <file>", "your private key, where the ledger's owners sign");
}

/** Takes an action that is recorded under an owner's name. */
export async function asOwner<T>(
  options: OwnerOptions,
  act: (owner: Owner, about: { name: string; firewall: Firewall }) => Promise<T>,
): Promise<T> {
  const { store, scope } = options;
  const key = options.key === undefined ? undefined : await readPrivateKey(options.key);
  return withFirewall(store, async (firewall) => {
    const name = await ownerName(firewall, options, key);
    return act(owner(firewall, name, { scope, key }), { name, firewall });
  });
}

/** The name in `--as`, or else the key's owner, or else the system's user. */
export async function ownerName(
  firewall: Firewall,
  { as }: Pick<OwnerOptions, "as">,
  key?: Jwk,
): Promise<string> {
  if (as !== undefined) return as;
  const owners = key && (await owner(firewall, "reader").owners());
  if (!owners) return userName();
  const name = Object.keys(owners).find((one) => owners[one]?.some(({ x }) => x === key.x));
  if (name !== undefined) return name;
  throw new SpragError(
    "owner_unverified",
    "This key belongs to none of the ledger's owners. Nothing was recorded.",
  );
}

/** The admins that the ledger keeps, since the command has no policy. */
export function adminsOf(firewall: Firewall, scope: string): Promise<Admins> {
  return ledgerOf(firewall).read(scope, (tx) => meta.admins(tx));
}

function userName(): string {
  try {
    return userInfo().username;
  } catch (cause) {
    throw new SpragError("invalid_argument", "The system has no name for this user. Pass --as NAME.", {
      cause,
    });
  }
}
