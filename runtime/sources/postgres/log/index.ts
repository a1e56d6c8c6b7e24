// A source's log of changes, by logical replication. A publication names the tables, a slot keeps the log, and of the
// rows that `pgoutput` sends only the keys are read.

export { PostgresChangeLog } from "./change-log.js";
