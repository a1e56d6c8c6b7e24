// How Postgres, DuckDB and Trino each write a type, a cast or a function, so that all three give the same values.

export { FALSE_WORDS, TRUE_WORDS } from "./accepted-text.js";
export { type Dialect, type Period, PERIODS, TIME_UNITS, type Value } from "./dialect.js";
export { DIALECTS } from "./dialects.js";
export { COMPUTED_PLACES, plainString, READ_PLACES } from "./engine.js";
export { FLOAT_DIGITS } from "./engine-values.js";
export { scanRegex } from "./portable-regex.js";
export { postgres } from "./postgres.js";
export { postgresWithHelpers } from "./postgres-with-helpers.js";
export { commaList, whenThen } from "./value-layout.js";
export type { OffsetRule } from "./value-dialect.js";
