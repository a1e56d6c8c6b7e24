import type { Dialect } from "./dialect.js";
import { duckdb } from "./duckdb.js";
import { postgres } from "./postgres.js";
import { trino } from "./trino.js";

/** What `--dialect` takes. */
export const DIALECTS: readonly Dialect[] = [postgres, duckdb, trino];
