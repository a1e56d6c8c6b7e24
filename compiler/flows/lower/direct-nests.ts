// A `many` join's matches are usually copied into a table of their own, for whatever checks, filters and maps them. If
// all that is done with them is to build one nest, that reads them where they are, in half the time.
import { valuesLetGo } from "../../core/lower/index.js";
import { columnsIn, isColumn } from "../../sql/index.js";
import { expressionsOf, layoutOf, workedOutIn } from "../analyse/index.js";
import { type Flow, type Join, type Mapping, type Nest, rowAlias, type Rows } from "../ir/index.js";
import { codeOf } from "./expressions.js";
import { checksOf } from "./rejections.js";
import { splitColumns } from "./row-table.js";

/** Each join whose only reader is such a nest, with that nest. `isFiltered` says which rows are not all that there were. */
export function directNests(
  flow: Flow,
  mappings: readonly Mapping[],
  isFiltered: (rows: Rows | undefined) => boolean,
): ReadonlyMap<Join, Nest> {
  const nests = mappings.flatMap(({ columns }) => columns.flatMap(({ nest }) => nest ?? []));
  const found = new Map<Join, Nest>();
  for (const nest of nests) {
    const { origin, path, above } = nest.rows;
    // The nest also counts the join's matches, which it must do for every record.
    if (origin.kind !== "joined" || path.length > 1 || isFiltered(above)) continue;
    const { join } = origin;
    const hasOtherReaders =
      mappings.some(({ rows }) => rows !== nest.rows && rows.origin.kind === "joined" && rows.origin.join === join) ||
      workedOutIn(expressionsOf(flow).map(({ value }) => value)).some(
        ({ kind, detail }) => kind === "list" && detail === join.input.alias,
      );
    if (!hasOtherReaders && isPlainJoin(flow, join) && needsNoOtherStep(flow, nest)) found.set(join, nest);
  }
  return found;
}

/** Its rows are whole in one table, and are ordered by columns of it. Documents are checked for new fields once matched. */
function isPlainJoin(flow: Flow, { rows, order, input: { staging } }: Join): boolean {
  return (
    rows === undefined &&
    staging.shape === "rows" &&
    splitColumns(layoutOf(flow).columns(staging)).length === 1 &&
    order.every((value) => isColumn(codeOf(value)))
  );
}

/** No step filters, joins, checks, counts or numbers its rows. */
function needsNoOtherStep({ joins }: Flow, { rows, where, columns, orderBy }: Nest): boolean {
  const values = [...columns.map(({ value }) => value), ...orderBy.map(({ by }) => by)];
  return (
    where.length === 0 &&
    // A query, unlike an aggregate, cannot be ordered by a constant.
    orderBy.every(({ by }) => columnsIn([codeOf(by)]).length > 0) &&
    joins.every((join) => join.rows !== rows) &&
    columns.every(({ nest, reference }) => !nest && !reference) &&
    values.every((value) => checksOf(value).length === 0 && valuesLetGo(value).length === 0) &&
    workedOutIn(values).length === 0 &&
    !columnsIn(values.map(codeOf)).some(({ alias, name }) => alias === rowAlias(1) && name === "_index")
  );
}
