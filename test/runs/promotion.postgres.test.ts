// The same behaviour, with the ledger on PostgreSQL.
import "./promotion.test.js";
