/**
 * Open a ledger yourself: to share it between firewalls, to refuse to create one, or to use your own pool.
 *
 * @module sprag/ledger
 */
export {
  type Ledger,
  type LedgerOptions,
  openLedger,
  type PostgresClient,
  type PostgresPool,
  postgresLedger,
} from "@sprag/ledger";
