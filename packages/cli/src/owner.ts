import { userInfo } from "node:os";
import { SpragError } from "@sprag/core";
import { type Owner, owner } from "@sprag/firewall";
import type { Command } from "commander";
import { type StoreOptions, withFirewall, withStoreOptions } from "./store.js";

export interface OwnerOptions extends StoreOptions {
  readonly as?: string;
}

/** Adds the store's options, and `--as`. */
export function withOwnerOptions(command: Command): Command {
  return withStoreOptions(command).option("--as <name>", "the owner to record (default: your user name)");
}

/** Takes an action that is recorded under an owner's name. */
export function asOwner<T>(options: OwnerOptions, act: (owner: Owner) => Promise<T>): Promise<T> {
  const { store, scope, as: name = userName() } = options;
  return withFirewall(store, (firewall) => act(owner(firewall, name, { scope })));
}

/** Reads one of an owner's lists. Nothing is recorded, so it needs no name. */
export function asReader<T>(options: StoreOptions, read: (owner: Owner) => Promise<T>): Promise<T> {
  return asOwner({ ...options, as: "reader" }, read);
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
