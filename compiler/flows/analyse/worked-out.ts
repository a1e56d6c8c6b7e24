import type { DataType } from "../../../runtime/plan/index.js";
import { operandsOf, type Typed } from "../../core/typed/index.js";
import type { WorkedOutKind } from "../ir/index.js";

/** A value that a step works out for some rows, into a table that expressions read under `alias`. */
export interface WorkedOut {
  readonly kind: WorkedOutKind;
  readonly alias: string;
  /** The name of the rows that it has a value for. Empty for the record. */
  readonly rows: string;
  /** The tag of an `id`, the alias of a `list`'s join, or the table in which a key may be `missing`. */
  readonly detail: string;
  /** The call as it was written, the rows' value, or the column. */
  readonly meaning: string;
  readonly type: DataType;
  /** The text to number, the value of each joined row, or the key. */
  readonly input: Typed;
}

/** What the expressions need worked out, each after all that it needs itself. */
export function workedOutIn(values: Iterable<Typed>): readonly WorkedOut[] {
  const found = new Map<string, WorkedOut>();
  const seen = new Set<Typed>();
  const visit = (value: Typed): void => {
    if (seen.has(value)) return;
    seen.add(value);
    for (const failure of value.alsoFails ?? []) if (failure.kind === "not_null") visit(failure.of);
    for (const operand of operandsOf(value)) visit(operand);
    if (value.kind !== "operation" || value.operator !== "worked_out") return;
    const [[column, input], [kind, rows = "", detail = "", meaning = ""] = []] = [value.args, value.options];
    if (column?.kind !== "field" || !input || found.has(column.field.alias)) return;
    const { alias } = column.field;
    found.set(alias, { kind: kind as WorkedOutKind, alias, rows, detail, meaning, type: value.type, input });
  };
  for (const value of values) if (value.kind !== "field" || value.alsoFails) visit(value);
  return [...found.values()];
}

/** The last `id_of` that a value needs, which is the outermost if one holds another. */
export function lastIdIn(value: Typed): WorkedOut | undefined {
  return workedOutIn([value]).findLast(({ kind }) => kind === "id");
}
