import type { Builder } from "../migrations/builder.js";

/** Row types, as in `schema.ts`. */
export interface Tables {
  tree_nodes: { scope: string; level: number; position: number; hash: string; seq: number };
}

/** Each table's primary key. */
export const KEYS = { tree_nodes: ["scope", "level", "position"] } as const;

export async function up({ compactTable }: Builder): Promise<void> {
  // The upper levels of the Merkle tree over a scope's receipts, filled in by checkpoints and never by calls.
  // `seq` is that of the last receipt under the node.
  await compactTable(
    "tree_nodes",
    { scope: "text", level: "bigint", position: "bigint" },
    { hash: "text", seq: "bigint" },
  );
}
