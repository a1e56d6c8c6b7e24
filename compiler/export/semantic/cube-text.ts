import { type Sql, trusted } from "../../sql/index.js";
import { escapeUnits } from "../../syntax/yaml/index.js";

// Cube's own syntax stands between NULs until the SQL around it has been escaped. No name or literal can hold one.
const FENCE = "\0";

function reference(python: string): Sql {
  return trusted(`${FENCE}{${python}}${FENCE}`);
}

/** SQL as a string of Python, inside a reference. */
function pythonString(text: Sql): string {
  return `'${escapeUnits(cubeSql(text), /['"]/g)}'`;
}

export const OWN_CUBE: Sql = reference("CUBE");

export function ownMeasure(name: string): Sql {
  return reference(`CUBE.${name}`);
}

/** A timestamp in UTC, as the wall clock of the zone that a query asks in. */
export function inQueryZone(timestamp: Sql): Sql {
  return reference(`SQL_UTILS.convertTz(f${pythonString(timestamp)})`);
}

/** What stands for a query's filters on a dimension: a value for them to test, or SQL over the first value of each. */
type FilterTerm = Sql | ((value: Sql) => Sql);

function filterParams(dimension: string, term: FilterTerm): string {
  const argument =
    typeof term === "string" ? `f${pythonString(term)}` : `lambda value: f${pythonString(term(reference("value")))}`;
  return `FILTER_PARAMS.${dimension}.filter(${argument})`;
}

/** Whether `value` passes a query's filters on a dimension, which is named as `cube.dimension`. */
export function passesFilters(dimension: string, value: Sql): Sql {
  return reference(filterParams(dimension, value));
}

/** Whether `condition` holds for the first value of each of a query's filters on a dimension, as Cube sends that value. */
export function holdsForFilters(dimension: string, condition: (value: Sql) => Sql): Sql {
  return reference(filterParams(dimension, condition));
}

/** A query's filters on these dimensions, joined as it joins them. Only this shows an `or` of several dimensions. */
export function filterGroup(terms: readonly (readonly [dimension: string, term: FilterTerm])[]): Sql {
  return reference(`FILTER_GROUP(${terms.map((term) => filterParams(...term)).join(", ")})`);
}

export const USE: Sql = trusted("used");

/** Text with a term for each use that a query makes of a time dimension, to filter or to group. A filter's is `USE`. */
export function usesOf(dimension: string): Sql {
  return holdsForFilters(dimension, () => USE);
}

/**
 * Cube renders a file as Jinja, then reads each string as a Python f-string, and then runs that as a JavaScript
 * template. A `\u` escape passes through all three, and comes out as the character.
 */
export function cubeText(text: string): string {
  return escapeUnits(text, /[\\{}`\p{Cc}\u2028\u2029]/gu);
}

export function cubeSql(text: Sql): string {
  return text
    .split(FENCE)
    .map((part, at) => (at % 2 === 1 ? part : cubeText(part)))
    .join("");
}
