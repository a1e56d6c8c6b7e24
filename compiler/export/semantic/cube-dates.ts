import type { Dialect } from "../../core/dialects/index.js";
import { UTF8, WALL_CLOCK } from "../../core/types/index.js";
import { generatedName, integer, join, oneLine, type Sql, sql } from "../../sql/index.js";
import { filterGroup, holdsForFilters, inQueryZone, passesFilters, USE, usesOf } from "./cube-text.js";

// Cube takes every time for an instant. It groups in the query's zone, and moves the bounds of its date operators from
// there to UTC, so for those a date must stand for the start of its day in that zone. But it does not move the value of
// `equals`, nor a time that it only shows, and for those a date must stand for its midnight in UTC. So the cube's rows
// read the query's filters, and give each date the instant that they need.
//
// A dimension's own filters, as Cube shows them, lack those in an `or` with another dimension. So the instant that suits
// its own is only a first choice, which is changed in the rows for which the query's whole filter would then be wrong.

/** A date column, and its dimension as `cube.dimension`. */
export interface CubeDate {
  readonly column: string;
  /** The column that it is read by: itself, or the foreign key that it stands for. */
  readonly source: string;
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

/** The rows of a table, with an instant for each date. `others` are the cube's other dimensions, with their values. */
export function rowsWithInstants(
  table: Sql,
  dates: readonly CubeDate[],
  others: ReadonlyMap<string, Sql>,
  dialect: Dialect,
): Sql {
  const passesWith = (suffix: string): Sql => {
    const instants = dates.map(({ column, dimension }) => [dimension, furtherColumn(column, suffix, dialect)] as const);
    return sql`COALESCE(${filterGroup([...instants, ...others])}, false)`;
  };
  const layers = [
    [...dates.map((date) => startOf(date, dialect)), sql`${filtersAsText(dates, others, dialect)} AS _ferry_filters`],
    dates.map((date) => firstChoiceOf(date, dialect)),
    dates.map((date, at) => exactOf(date, at, dialect)),
    [sql`${passesWith("first")} AS _ferry_would_pass`, sql`${passesWith("exact")} AS _ferry_must_pass`],
    dates.map((date, at) => instantOf(date, at, dialect)),
  ];
  return layers.reduce((rows, columns, at) => {
    const from = at === 0 ? rows : sql`(${rows}) AS _rows`;
    return join([sql`SELECT`, sql`  ${join([sql`*`, ...columns], ",\n  ")}`, sql`FROM ${from}`], "\n");
  }, table);
}

function textOf(value: Sql, dialect: Dialect): Sql {
  return oneLine(dialect.cast(value, UTF8));
}

function isMovedBound(value: Sql, dialect: Dialect): Sql {
  return sql`length(${textOf(value, dialect)}) >= ${MOVED_LENGTH}`;
}

function failureOf(column: string, dialect: Dialect): Sql {
  const message = "outside UTC, filter a date with a date range if the query also groups or filters by it, as for ";
  return oneLine(dialect.raise(message, textOf(dialect.ident(column), dialect), WALL_CLOCK));
}

function midnightOf(column: string, dialect: Dialect): Sql {
  return oneLine(dialect.cast(dialect.ident(column), WALL_CLOCK));
}

/** Where Cube's filters take the day to start. It goes by the offset at midnight in UTC, even if the clocks change that day. */
function startOf({ column, source }: CubeDate, dialect: Dialect): Sql {
  const midnight = midnightOf(source, dialect);
  return sql`${midnight} - (${inQueryZone(midnight)} - ${midnight}) AS ${furtherColumn(column, "start", dialect)}`;
}

/** A query stops if no one instant suits all that it does with the date. */
function firstChoiceOf({ column, source, dimension }: CubeDate, dialect: Dialect): Sql {
  const text = (value: Sql): Sql => textOf(value, dialect);
  const [midnight, start] = [midnightOf(source, dialect), furtherColumn(column, "start", dialect)];
  const day = text(dialect.ident(source));
  const passes = (time: Sql): Sql => passesFilters(dimension, time);
  const isSingledOut = (time: Sql): Sql => sql`${passes(time)} <> ${passes(sql`${time} + INTERVAL '1' SECOND`)}`;
  const isMoved = (value: Sql): Sql => isMovedBound(value, dialect);
  const startsNoRange = holdsForFilters(
    dimension,
    (value) => sql`NOT (${isMoved(value)} AND substr(${text(value)}, 1, 10) = ${day})`,
  );
  const isAlone = sql`'${usesOf(dimension)}' NOT LIKE '%AND%'`;
  const startsInDay = sql`${inQueryZone(start)} >= ${midnight}`;
  const failure = failureOf(source, dialect);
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
  return sql`CASE ${join(arms, "\n    ")} END AS ${furtherColumn(column, "first", dialect)}`;
}

/** The query's whole filter as text. One on the date at position 2 is `<2 moved>` or `<2 plain>`, and a grouping is `1 = 1`. */
function filtersAsText(dates: readonly CubeDate[], others: ReadonlyMap<string, Sql>, dialect: Dialect): Sql {
  const ofDates = dates.map(({ dimension }, at) => {
    const term = (value: Sql): Sql =>
      sql`<${integer(at)} ' || CASE WHEN ${isMovedBound(value, dialect)} THEN 'moved' ELSE 'plain' END || '>`;
    return [dimension, term] as const;
  });
  const ofOthers = [...others.keys()].map((dimension) => [dimension, () => sql`other`] as const);
  return textOf(sql`'${filterGroup([...ofDates, ...ofOthers])}'`, dialect);
}

/** Whether no filter on a date is in an `or` with another dimension. It is the same for every row. */
function showsAllFilters(dimension: string, at: number): Sql {
  const count = (part: Sql, text: Sql): Sql =>
    sql`length(${text}) - length(replace(${text}, '${part}', substr('${part}', 2)))`;
  return sql`${count(sql`<${integer(at)} `, sql`_ferry_filters`)} = ${count(USE, sql`'${usesOf(dimension)}'`)}`;
}

/** The instant at which every filter on a date is right, if it has more than those that its first choice went by. */
function exactOf({ column, source, dimension }: CubeDate, at: number, dialect: Dialect): Sql {
  const [midnight, start] = [midnightOf(source, dialect), furtherColumn(column, "start", dialect)];
  const lacks = (kind: Sql): Sql => sql`_ferry_filters NOT LIKE '%<${integer(at)} ${kind}>%'`;
  const arms = [
    sql`WHEN ${showsAllFilters(dimension, at)} OR ${start} = ${midnight} THEN ${furtherColumn(column, "first", dialect)}`,
    sql`WHEN ${lacks(sql`plain`)} THEN ${start}`,
    sql`WHEN ${lacks(sql`moved`)} THEN ${midnight}`,
    sql`ELSE ${failureOf(source, dialect)}`,
  ];
  return sql`CASE ${join(arms, "\n    ")} END AS ${furtherColumn(column, "exact", dialect)}`;
}

/** A query stops if it may group by the date, and the instant that its filter needs is in the day before. */
function instantOf({ column, source, dimension }: CubeDate, at: number, dialect: Dialect): Sql {
  const [first, exact] = [furtherColumn(column, "first", dialect), furtherColumn(column, "exact", dialect)];
  const isInDay = sql`${inQueryZone(exact)} >= ${midnightOf(source, dialect)}`;
  const isUngrouped = sql`_ferry_filters NOT LIKE '%1 = 1%' AND '${usesOf(dimension)}' NOT LIKE '%${USE}%'`;
  const arms = [
    sql`WHEN ${showsAllFilters(dimension, at)} THEN ${first}`,
    sql`WHEN _ferry_would_pass = _ferry_must_pass OR ${first} = ${exact} THEN ${first}`,
    sql`WHEN NOT _ferry_must_pass OR ${isInDay} OR (${isUngrouped}) THEN ${exact}`,
    sql`ELSE ${failureOf(source, dialect)}`,
  ];
  return sql`CASE ${join(arms, "\n    ")} END AS ${instantColumn(column, dialect)}`;
}
