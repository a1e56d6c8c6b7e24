import type { DataType } from "../../../runtime/plan/index.js";
import { sql } from "../../sql/index.js";
import {
  and,
  atom,
  bind,
  call,
  constant,
  type Fragment,
  fragment,
  helper,
  infix,
  is,
  PRECEDENCE,
  subquery,
} from "../fragments/index.js";
import { isHeldAsJsonb, isScalar, postgresType } from "../types/index.js";

/** What stands for each element of a list, in a query over it. */
export const ELEMENT = atom(sql`_element`);

/** A set-returning call with a row for each element of a list or of `json`, and none for anything else. */
export function rowsOf(list: Fragment, type: DataType): Fragment {
  if (!isHeldAsJsonb(type)) return call("unnest", list);
  return call("jsonb_array_elements", helper("json_list", list));
}

/**
 * A list with `map` applied to each element, or null if `list` is not one. `map` gives a scalar of type `to`, or else
 * `jsonb`. With `rejects`, an element that it turns into null makes the whole list null.
 */
export function mapList(
  list: Fragment,
  from: DataType,
  to: DataType,
  map: (element: Fragment) => Fragment,
  rejects: boolean = false,
): Fragment {
  const inJson = isHeldAsJsonb(from);
  const mapped = map(ELEMENT);
  const inOrder = fragment`${mapped} ORDER BY _position`;
  const gathered = isScalar(to)
    ? fragment`${call("coalesce", call("array_agg", inOrder), constant("{}"))}::${postgresType(to)}[]`
    : call("coalesce", call("jsonb_agg", inOrder), constant("[]"));
  return bind(list, (given) => {
    // Postgres's arrays of several dimensions would come out flat.
    const isList = inJson
      ? infix(call("jsonb_typeof", given), "=", constant("array"), PRECEDENCE.compare)
      : and([
          is(given, "NOT NULL"),
          infix(call("coalesce", call("array_ndims", given), constant(1)), "=", constant(1), PRECEDENCE.compare),
        ]);
    const present = inJson ? call("nullif", ELEMENT, constant("null")) : ELEMENT;
    const allKept = infix(call("count", mapped), ">=", call("count", present), PRECEDENCE.compare);
    return subquery(
      fragment`SELECT ${gathered}`,
      fragment`FROM ${rowsOf(given, from)} WITH ORDINALITY AS _elements (_element, _position)`,
      fragment`HAVING ${and(rejects ? [isList, allKept] : [isList])}`,
    );
  });
}
