// The console's own queries, again on PostgreSQL.
import "./lists.test.js";
