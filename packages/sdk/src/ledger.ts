/**
 * Open a ledger yourself, to share it between firewalls or to refuse to create one.
 *
 * @module sprag/ledger
 */
export { type Ledger, type LedgerOptions, openLedger } from "@sprag/ledger";
