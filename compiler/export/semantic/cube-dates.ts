import type { Dialect } from "../../core/dialects/index.js";
import { UTF8, WALL_CLOCK } from "../../core/types/index.js";
import { generatedName, join, oneLine, type Sql, sql } from "../../sql/index.js";
import { holdsForFilters, inQueryZone, passesFilters, usesOf } from "./cube-text.js";

// Cube takes every time for an instant. It groups in the query's zone, and moves the bounds of its date operators from
// there to UTC, so for those a date must stand for the start of its day in that zone. But it does not move the value of
// `equals`, nor a time that it only shows, and for those a date must stand for its midnight in UTC. So the cube's rows
// read the query's filters, and give each date the instant that they need.

/** A date column, and its dimension as `cube.dimension`. */
export interface CubeDate {
  readonly column: string;
  readonly dimension: string;
}

/** A bound that Cube has moved has milliseconds and a zone, as `2024-01-31T08:00:00.000Z` does. */
const MOVED_LENGTH = sql`24`;

/** The column of `rowsWithInstants` that stands for a date in the query's zone. */
export function instantColumn(column: string, dialect: Dialect): Sql {
  return furtherColumn(column, "instant", dialect);
}

function furtherColumn(column: string, suffix: string, dialect: Dialect): Sql {
  return dialect.ident(generatedName(`_${column}_${suffix}`));
}

/** The rows of a table, with an instant for each date. */
export function rowsWithInstants(table: Sql, dates: readonly CubeDate[], dialect: Dialect): Sql {
  const adding = (column: (date: CubeDate, dialect: Dialect) => Sql, from: Sql): Sql =>
    join(
      [
        sql`SELECT`,
        sql`  ${join([sql`*`, ...dates.map((date) => column(date, dialect))], ",\n  ")}`,
        sql`FROM ${from}`,
      ],
      "\n",
    );
  return adding(instantOf, sql`(${adding(startOf, table)}) AS _started`);
}

function midnightOf(column: string, dialect: Dialect): Sql {
  return oneLine(dialect.cast(dialect.ident(column), WALL_CLOCK));
}

/** Where Cube's filters take the day to start. It goes by the offset at midnight in UTC, even if the clocks change that day. */
function startOf({ column }: CubeDate, dialect: Dialect): Sql {
  const midnight = midnightOf(column, dialect);
  return sql`${midnight} - (${inQueryZone(midnight)} - ${midnight}) AS ${furtherColumn(column, "start", dialect)}`;
}

/** A query stops if no one instant suits all that it does with the date. */
function instantOf({ column, dimension }: CubeDate, dialect: Dialect): Sql {
  const text = (value: Sql): Sql => oneLine(dialect.cast(value, UTF8));
  const [midnight, start] = [midnightOf(column, dialect), furtherColumn(column, "start", dialect)];
  const day = text(dialect.ident(column));
  const passes = (time: Sql): Sql => passesFilters(dimension, time);
  const isSingledOut = (time: Sql): Sql => sql`${passes(time)} <> ${passes(sql`${time} + INTERVAL '1' SECOND`)}`;
  const isMoved = (value: Sql): Sql => sql`length(${text(value)}) >= ${MOVED_LENGTH}`;
  const startsNoRange = holdsForFilters(
    dimension,
    (value) => sql`NOT (${isMoved(value)} AND substr(${text(value)}, 1, 10) = ${day})`,
  );
  const isAlone = sql`'${usesOf(dimension)}' NOT LIKE '%AND%'`;
  const startsInDay = sql`${inQueryZone(start)} >= ${midnight}`;
  const message = "outside UTC, filter a date with a date range if the query also groups or filters by it, as for ";
  const failure = oneLine(dialect.raise(message, day, WALL_CLOCK));
  const orFail = (condition: Sql, time: Sql): Sql => sql`CASE WHEN ${condition} THEN ${time} ELSE ${failure} END`;
  const arms = [
    sql`WHEN ${start} = ${midnight} THEN ${midnight}`,
    // `afterDate` and `beforeOrOnDate`
    sql`WHEN ${isSingledOut(start)} THEN ${orFail(sql`${startsInDay} OR ${isAlone} OR NOT ${passes(start)}`, start)}`,
    // East of UTC, midnight is inside the day.
    sql`WHEN ${start} < ${midnight} THEN ${midnight}`,
    // `equals`, and then `equals` beside a range that starts on this day, and so after its midnight
    sql`WHEN ${isSingledOut(midnight)} THEN ${orFail(isAlone, midnight)}`,
    sql`WHEN NOT ${startsNoRange} AND NOT ${holdsForFilters(dimension, isMoved)} THEN ${failure}`,
    sql`WHEN ${startsInDay} THEN ${start}`,
    sql`ELSE ${midnight} + INTERVAL '12' HOUR`,
  ];
  return sql`CASE ${join(arms, "\n    ")} END AS ${instantColumn(column, dialect)}`;
}
