/**
 * The comparison that read-back uses.
 *
 * @module sprag/verifier
 */
export type { Difference } from "@sprag/core";
export { compare } from "@sprag/verifier";
