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
  return (rows, from, to, out) => {
    const view = new DataView(rows.bytes.buffer, rows.bytes.byteOffset, rows.bytes.length);
    for (let row = from; row < to; row += 1) writeRow(columns, rows, view, rows.starts[row]!, out);
  };
}

function writeRow(columns: readonly ColumnWriter[], rows: RawRows, from: DataView, at: number, out: RowWriter): void {
  const { bytes } = rows;
  out.beginRow();
  for (let column = 0; column < columns.length; column += 1) {
    // First as many usual fields as follow each other, and then the one that is not.
    const fields = out.beginFields();
    const first = column;
    let filled = fields.claim((columns.length - column) * LONGEST_USUAL);
    const to = fields.view;
    for (; column < columns.length; column += 1) {
      const form = columns[column]!;
      const length = from.getUint8(at);
      const start = at + 1;
      const end = start + length;
      let next = UNUSUAL;
      if (length >= NULL_FIELD) break;
      if (form.kind === "text") next = putText(to, filled, from, start, end);
      else if (form.kind === "int4") next = putInteger(to, filled, from, start, end, 4);
      else if (form.kind === "int8") next = putInteger(to, filled, from, start, end, 8);
      else if (form.kind === "decimal") next = putDecimal(to, filled, from, start, end, form);
      else if (form.kind === "timestamp") next = putTimestamp(to, filled, bytes, start, end);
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
