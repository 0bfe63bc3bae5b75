// The console's own queries, again on PostgreSQL.
import "./histories.test.js";
import "./lists.test.js";
import "./search.test.js";
import "./statuses.test.js";
