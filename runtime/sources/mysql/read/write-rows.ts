import type { PlanInput } from "../../../plan/index.js";
import type { RowWriter } from "../../../records/index.js";
import { plainInput, stagedFields, type TextWriter, textWriter } from "../../../records/rows/index.js";
import { NULL_FIELD, type RawRows } from "../connect/index.js";
import {
  LONGEST_USUAL,
  putDecimal,
  putInteger,
  putText,
  putTimestamp,
  UNUSUAL,
  type UsualForm,
  usualForm,
} from "./usual-fields.js";

interface ColumnWriter extends UsualForm {
  /** For any value that is not usual. */
  readonly write: TextWriter;
}

/** Writes an input's rows straight from the server's bytes, with no value made of any field. */
export function rawRowWriter(input: PlanInput): (rows: RawRows, from: number, to: number, out: RowWriter) => void {
  const { withoutNul = [] } = plainInput(input);
  const columns = stagedFields(input).map(({ name, type }): ColumnWriter => {
    const { kind, whole, scale } = usualForm(type);
    return { kind, whole, scale, write: textWriter(type, withoutNul.includes(name)) };
  });
  return (rows, from, to, out) => writeRows(columns, rows, from, to, out);
}

// One function for all the rows, since a call for each would add a tenth to its time.
function writeRows(columns: readonly ColumnWriter[], rows: RawRows, from: number, to: number, out: RowWriter): void {
  const { bytes, starts } = rows;
  const sent = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let row = from; row < to; row += 1) {
    let at = starts[row]!;
    out.beginRow();
    for (let column = 0; column < columns.length; column += 1) {
      // First as many usual fields as follow each other, and then the one that is not.
      const fields = out.beginFields();
      const first = column;
      let filled = fields.claim((columns.length - column) * LONGEST_USUAL);
      const { view } = fields;
      for (; column < columns.length; column += 1) {
        const form = columns[column]!;
        const length = sent.getUint8(at);
        const start = at + 1;
        const end = start + length;
        let next = UNUSUAL;
        if (length >= NULL_FIELD) break;
        if (form.kind === "text") next = putText(view, filled, sent, start, end);
        else if (form.kind === "int4" || form.kind === "int8")
          next = putInteger(view, filled, sent, start, end, form.kind === "int4" ? 4 : 8);
        else if (form.kind === "decimal") next = putDecimal(view, filled, sent, start, end, form);
        else if (form.kind === "timestamp") next = putTimestamp(view, filled, bytes, start, end);
        if (next === UNUSUAL) break;
        filled = next;
        at = end;
      }
      fields.length = filled;
      out.endFields(column - first);
      if (column === columns.length) break;
      const end = rows.endOf(at);
      if (bytes[at] === NULL_FIELD) out.null();
      else columns[column]!.write(out, bytes, rows.textAt(at), end);
      at = end;
    }
    out.endRow();
  }
}
