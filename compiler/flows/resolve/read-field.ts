import type { Field as LockedField, PathStep } from "../../../runtime/plan/index.js";
import { type Checked, elementIn, navigate } from "../../core/check/index.js";
import {
  alsoFailing,
  type Field,
  fieldRead,
  functionCall,
  literalOf,
  operation,
  test,
  type Typed,
  unchecked,
} from "../../core/typed/index.js";
import { formatType, INT32, postgresType, UTF8 } from "../../core/types/index.js";
import type { Diagnostic, Place } from "../../syntax/diagnostics/index.js";
import type { PathExpr } from "../../syntax/grammar/index.js";
import {
  columnAt,
  fieldNamed,
  fieldsOf,
  kindColumn,
  lockedAt,
  mayBeWider,
  opened,
  pathText,
  stagedName,
  stagedType,
  type Staging,
} from "../ir/index.js";
import { sourcePath } from "./lineage.js";
import { adviceOnNewField, unknownField } from "./unknown-field.js";

/** A path into the rows of a staging table, as a statement sees them. */
export interface FieldAccess {
  readonly staging: Staging;
  readonly alias: string;
  /** The rows are reached by a left join, so that there may be none. */
  readonly optional?: boolean;
  readonly steps: readonly PathStep[];
}

const BSON_SECOND_DIGITS = 3;

/** A path as if the user had written it at `place`. */
export function pathAt(place: Place, steps: readonly string[]): PathExpr {
  return { kind: "path", steps, text: pathText(steps), span: place.span, path: place.path };
}

/** The value at a path. */
export function readField(access: FieldAccess, at: PathExpr): Checked {
  const { staging, steps } = access;
  switch (staging.shape) {
    case "documents":
      return readDocument(access, at);
    case "rows":
      return readRow(access, at);
    case "elements": {
      const field = { ...fieldOf(access, "_item"), derivedFrom: staging.derivedFrom };
      return navigate(elementIn({ ...fieldRead(field, staging.type, true), fromBson: staging.fromBson }), steps, at);
    }
  }
}

/** What `type_of` gives for a path in a document, which the executor knows even of a value that does not fit. */
export function readKind(access: FieldAccess, at: PathExpr): Checked | undefined {
  const { staging, steps, optional } = access;
  if (staging.shape !== "documents") return undefined;
  const unknown = unknownInDocument(access, at);
  if (unknown) return { diagnostics: [unknown] };
  const kind = fieldRead(fieldOf(access, kindColumn(steps), "kind"), UTF8, false);
  return { value: optional ? functionCall("coalesce", UTF8, [kind, literalOf("missing")]) : kind, diagnostics: [] };
}

/** The values of these top-level fields, unchecked: one that does not fit is null. */
export function fieldValues(staging: Staging, alias: string, names: readonly string[], at: Place): readonly Typed[] {
  return names.flatMap((name) => {
    const { value } = readField({ staging, alias, steps: [name] }, pathAt(at, [name]));
    return value ? [unchecked(value)] : [];
  });
}

function fieldOf({ staging, alias, steps }: FieldAccess, column: string, read: "value" | "kind" = "value"): Field {
  return { alias, column, source: { table: staging, path: steps, read } };
}

function unknownInDocument({ staging, steps }: FieldAccess, at: Place): Diagnostic | undefined {
  const { type, typedSteps, unknown } = lockedAt(staging.type, steps);
  if (unknown === undefined) return undefined;
  return unknownField(sourcePath(staging, steps.slice(0, typedSteps)), type, unknown, at, adviceOnNewField(staging));
}

function readDocument(access: FieldAccess, at: PathExpr): Checked {
  const unknown = unknownInDocument(access, at);
  if (unknown) return { diagnostics: [unknown] };
  const { staging, alias, steps } = access;
  const { type } = lockedAt(staging.type, steps);
  const column = columnAt(steps);
  const reason = `${pathText(steps) || "$item"}: does not fit ${type.kind === "struct" ? "its struct" : formatType(type)}`;
  const field: Field = {
    ...fieldOf(access, column),
    columnWithoutNul: stagedName(`without_nul(${column})`),
    columnsOfInt: type.kind === "json" ? columnsOfInt(column) : undefined,
  };
  const value: Typed = {
    ...fieldRead(field, type.kind === "null" ? type : opened(type), true),
    fromBson: type.kind === "binary",
    secondDigits: type.kind === "timestamp" ? BSON_SECOND_DIGITS : undefined,
    alsoFails: [{ kind: "unfit", alias, column, reason }],
  };
  // The executor gathers a list for each `[*]`, and the language joins them into one.
  const each = steps.filter((step) => typeof step === "object");
  return navigate(value, each.length > 1 ? each : [], at);
}

function columnsOfInt(column: string): Field["columnsOfInt"] {
  return {
    integers: stagedName(`if_int(${column})`),
    others: stagedName(`unless_int(${column})`),
    othersWithoutNul: stagedName(`without_nul(unless_int(${column}))`),
  };
}

function readRow(access: FieldAccess, at: PathExpr): Checked {
  const { staging, steps } = access;
  const [first, ...rest] = steps;
  if (first === undefined) return { value: wholeRow(access), diagnostics: [] };
  const field = fieldNamed(staging.type, first);
  if (field) return navigate(columnValue(access, field), rest, at);
  return { diagnostics: [unknownField(staging.label, staging.type, first, at, adviceOnNewField(staging))] };
}

function wholeRow(access: FieldAccess): Typed {
  const { staging, alias, optional } = access;
  const fields = fieldsOf(staging.type);
  const members = fields.map((field) => unchecked(columnValue(access, field)));
  const object = operation("object", staging.type, members, {
    options: fields.map(({ name }) => name),
    nullable: false,
  });
  const row = fields.reduce<Typed>((value, field) => unlessUnfit(value, access, field), object);
  if (!optional) return row;
  const matched = test("is_null", fieldRead({ alias, column: "_record" }, INT32, true), true);
  return { kind: "case", arms: [{ when: matched, result: row }], type: staging.type, nullable: true };
}

/** A row's column as it was staged, in the type that the source declares. */
export function stagedColumn(access: FieldAccess, field: LockedField): Typed {
  const { staging, optional = false } = access;
  const read = fieldOf(access, stagedName(field.name));
  // The column is staged once, and loses its NULs only if every reader asks for that.
  const mayHoldNul = staging.shape === "rows" && staging.isPlain && field.type.kind === "utf8";
  return fieldRead(
    mayHoldNul ? { ...read, columnWithoutNul: read.column } : read,
    field.type,
    field.nullable || optional,
  );
}

function columnValue(access: FieldAccess, field: LockedField): Typed {
  const column = stagedColumn(access, field);
  const value = unlessUnfit(inExpressionType(column, field), access, field);
  if (!mayBeWider(access.staging, field)) return value;
  const reason = `${pathText([field.name])}: does not fit ${field.declared}, as the flow that writes it declares it`;
  return alsoFailing(value, { kind: "too_wide", of: column, declared: stagedType(field), reason });
}

/** A plain row's value that does not fit is staged as null, so whatever uses it must reject the record. */
function unlessUnfit(value: Typed, { staging, alias }: FieldAccess, { name, type }: LockedField): Typed {
  if (staging.shape !== "rows" || !staging.isPlain) return value;
  const reason = `${pathText([name])}: does not fit ${formatType(type)}`;
  return alsoFailing(value, { kind: "unfit", alias, column: name, reason });
}

function inExpressionType(column: Typed, { declared, type }: LockedField): Typed {
  const wanted = postgresType(type);
  if (declared === undefined || declared === wanted || /^(character varying|numeric|timestamp)[^[]*$/.test(declared)) {
    return column;
  }
  return operation(wanted === "jsonb" && declared !== "json" ? "to_jsonb" : "cast", type, [column]);
}
