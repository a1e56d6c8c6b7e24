// Reading a table's rows, by range or by key. They stay the bytes that the server sent.

export { keyOrder, queryIn } from "./extract-query.js";
export { fromJson, toJson } from "./record-json.js";
export { rowBatches } from "./row-batches.js";
export { describeRows, readStagedEntity } from "./row-records.js";
export { openPostgresSource, PostgresSource } from "./source.js";
