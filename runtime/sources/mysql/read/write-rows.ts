import type { PlanInput } from "../../../plan/index.js";
import type { RowWriter } from "../../../records/index.js";
import { plainInput, stagedFields, textWriter } from "../../../records/rows/index.js";
import { NULL_FIELD, type RawRows } from "../connect/index.js";

/** Writes an input's rows straight from the server's bytes, with no value made of any field. */
export function rawRowWriter(input: PlanInput): (rows: RawRows, from: number, to: number, out: RowWriter) => void {
  const { withoutNul = [] } = plainInput(input);
  const writers = stagedFields(input).map(({ name, type }) => textWriter(type, withoutNul.includes(name)));
  return (rows, from, to, out) => {
    const { bytes, starts } = rows;
    for (let row = from; row < to; row += 1) {
      let at = starts[row]!;
      out.beginRow();
      for (let column = 0; column < writers.length; column += 1) {
        const mark = bytes[at]!;
        const end = mark < NULL_FIELD ? at + 1 + mark : rows.endOf(at);
        if (mark === NULL_FIELD) out.null();
        else writers[column]!(out, bytes, mark < NULL_FIELD ? at + 1 : rows.textAt(at), end);
        at = end;
      }
      out.endRow();
    }
  };
}
