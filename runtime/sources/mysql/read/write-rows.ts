import type { DataType, PlanInput } from "../../../plan/index.js";
import { NULL_LENGTH, type RowWriter } from "../../../records/index.js";
import { plainInput, stagedFields, type TextWriter, textWriter } from "../../../records/rows/index.js";
import {
  endOf,
  floatAt,
  integerAt,
  isNullAt,
  NULL_FIELD,
  type RawRows,
  type SentColumn,
  startOf,
  textOf,
} from "../connect/index.js";
import {
  binaryDay,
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
  readonly sent: SentColumn;
  /** For any value that is not usual. */
  readonly write: TextWriter;
}

/** Writes an input's rows straight from the server's bytes, with no value made of any field. */
export function rawRowWriter(input: PlanInput): (rows: RawRows, from: number, to: number, out: RowWriter) => void {
  const { withoutNul = [] } = plainInput(input);
  const fields = stagedFields(input);
  const columnWriter = (sent: SentColumn, at: number): ColumnWriter => {
    const { name, type } = fields[at]!;
    const { kind, whole, scale } = usualForm(sent, type);
    return { kind, whole, scale, sent, write: contentWriter(sent, type, textWriter(type, withoutNul.includes(name))) };
  };
  // Made once for each answer, since rows that were found by key are written one at a time.
  let columns: readonly ColumnWriter[] = [];
  let madeFor: RawRows["columns"] | undefined;
  return (rows, from, to, out) => {
    if (madeFor !== rows.columns) [madeFor, columns] = [rows.columns, rows.columns.map(columnWriter)];
    writeRows(columns, rows, from, to, out);
  };
}

/** A binary value that is not plainly of the locked type is judged by its text. */
function contentWriter(sent: SentColumn, { kind }: DataType, writeText: TextWriter): TextWriter {
  const asText: TextWriter = (out, bytes, start, end) => {
    const text = textOf(sent, bytes, start, end);
    writeText(out, text, 0, text.length);
  };
  if (sent.form === "integer" && kind === "int")
    return (out, bytes, start) => out.integer(integerAt(sent, bytes, start));
  if (sent.form === "float" && kind === "float") return (out, bytes, start) => out.float(floatAt(sent, bytes, start));
  if (sent.width === 1 && kind === "bool") {
    return (out, bytes, start, end) =>
      bytes[start]! <= 1 ? out.bool(bytes[start] === 1) : asText(out, bytes, start, end);
  }
  if (sent.form === "date" && kind === "date") {
    return (out, bytes, start, end) => {
      const day = binaryDay(bytes, start, end);
      return day === undefined ? asText(out, bytes, start, end) : out.date(day);
    };
  }
  return sent.form === "text" ? writeText : asText;
}

// One function for all the rows, since a call for each would add a tenth to its time.
function writeRows(columns: readonly ColumnWriter[], rows: RawRows, from: number, to: number, out: RowWriter): void {
  const { bytes, starts, headBytes } = rows;
  const source = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const fields = out.fieldsInPlace();
  for (let row = from; row < to; row += 1) {
    const rowAt = starts[row]!;
    const lacksAny = rows.lacksAny(rowAt);
    let at = rowAt + headBytes;
    out.beginRow();
    let filled = fields.claim(columns.length * LONGEST_USUAL);
    let { view } = fields;
    for (let column = 0; column < columns.length; column += 1) {
      if (lacksAny && rows.lacks(rowAt, column)) {
        view.setInt32(filled, NULL_LENGTH);
        filled += 4;
        continue;
      }
      const form = columns[column]!;
      let end = at + form.sent.width;
      let next = UNUSUAL;
      if (form.kind === "integer") next = putInteger(view, filled, source, at, form.sent);
      else if (bytes[at]! < NULL_FIELD) {
        end = at + 1 + bytes[at]!;
        if (form.kind === "text") next = putText(view, filled, source, at + 1, end);
        else if (form.kind === "decimal") next = putDecimal(view, filled, source, at + 1, end, form);
        else if (form.kind === "timestamp") next = putTimestamp(view, filled, bytes, at + 1, end);
      }
      if (next === UNUSUAL) {
        out.continueAt(column, filled);
        end = writeUnusual(form, bytes, at, out);
        next = fields.claim((columns.length - column) * LONGEST_USUAL);
        view = fields.view;
      }
      filled = next;
      at = end;
    }
    out.continueAt(columns.length, filled);
    out.endRow();
  }
}

/** Gives the end of the field that begins at `at`. */
function writeUnusual({ sent, write }: ColumnWriter, bytes: Buffer, at: number, out: RowWriter): number {
  const end = endOf(sent, bytes, at);
  if (isNullAt(sent, bytes, at)) out.null();
  else write(out, bytes, startOf(sent, bytes, at), end);
  return end;
}
