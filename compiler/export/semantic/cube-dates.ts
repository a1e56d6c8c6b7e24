import type { Dialect } from "../../core/dialects/index.js";
import { UTF8, WALL_CLOCK } from "../../core/types/index.js";
import { generatedName, oneLine, type Sql, sql } from "../../sql/index.js";
import { inQueryZone, OWN_CUBE, passesFilters, usesOf } from "./cube-text.js";

// Cube takes every time for an instant in UTC, and moves it to the query's zone. West of UTC that would make midnight the
// day before, so there a date stands for its noon, which no zone moves out of the day. But Cube does not move the value
// of `equals`, so a date that a filter singles out stays at its midnight.

function singledOut(column: string, dialect: Dialect): Sql {
  return dialect.ident(generatedName(`_${column}_is_singled_out`));
}

/**
 * A further column of the cube's rows: whether the query's filters tell this date's midnight from the next second, as
 * `equals` does and no date range does west of UTC. It is null if the query has another use for the date, too.
 */
export function singledOutColumn(column: string, dimension: string, dialect: Dialect): Sql {
  const midnight = oneLine(dialect.cast(dialect.ident(column), WALL_CLOCK));
  const at = passesFilters(dimension, midnight);
  const after = passesFilters(dimension, sql`${midnight} + INTERVAL '1' SECOND`);
  const isAlone = sql`'${usesOf(dimension)}' NOT LIKE '%AND%'`;
  return sql`CASE WHEN ${at} = ${after} THEN false WHEN ${isAlone} THEN true END AS ${singledOut(column, dialect)}`;
}

/** The instant that stands for a date in the query's zone. */
export function dateInEveryZone(column: string, dialect: Dialect): Sql {
  const date = sql`${OWN_CUBE}.${dialect.ident(column)}`;
  const midnight = oneLine(dialect.cast(date, WALL_CLOCK));
  const isSingledOut = sql`${OWN_CUBE}.${singledOut(column, dialect)}`;
  const message = "west of UTC, filter a date with a date range if the query also groups or filters by it, as for ";
  const failure = oneLine(dialect.raise(message, dialect.cast(date, UTF8), WALL_CLOCK));
  const noon = sql`${midnight} + INTERVAL '12' HOUR`;
  return sql`(CASE WHEN ${inQueryZone(midnight)} >= ${midnight} OR ${isSingledOut} THEN ${midnight} WHEN NOT ${isSingledOut} THEN ${noon} ELSE ${failure} END)`;
}
