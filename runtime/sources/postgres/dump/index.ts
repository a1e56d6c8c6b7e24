// A whole database as `init` needs it: its definitions from `pg_dump`, and its tables from the catalog.
export { DumpUnavailable } from "./pg-dump.js";
export { surveyDatabase } from "./survey-database.js";
