import type { Builder } from "../migrations/builder.js";

/** Row types, as in `schema.ts`. */
export type Tables = Record<never, never>;

/** Each table's primary key. */
export const KEYS = {} as const;

export async function up(_: Builder): Promise<void> {}
