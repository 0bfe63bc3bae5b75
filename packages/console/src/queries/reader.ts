import type { OwnerRecords } from "@sprag/firewall";
import type { Admins } from "@sprag/kernel";
import type { Transaction } from "@sprag/ledger";

/** One snapshot of a scope, and the owner who is looking at it. */
export interface Reader {
  readonly tx: Transaction;
  readonly owners: OwnerRecords;
  readonly viewer: string;
  readonly admins: Admins;
}

export type Read = <T>(work: (reader: Reader) => Promise<T>) => Promise<T>;
