import type { DataType, ExistingColumn } from "../../../runtime/plan/index.js";
import { TO_FILL_IN } from "../../config/index.js";
import { formatType, INT64, isNumber, isText, isTime, UUID } from "../../core/types/index.js";
import { count } from "../../syntax/diagnostics/index.js";
import { writePath } from "../../syntax/grammar/index.js";
import type { ColumnDraft } from "../draft.js";
import { convert, type Converted, typeToWrite } from "./convert.js";
import { inFormat } from "./in-format.js";
import { joinForms, plainName } from "./match-names.js";
import { type Filling, isSoleKey, type Placement, refersTo, tableLabel } from "./placement.js";
import { expressionOf, type SourceValue } from "./source-values.js";
import { unitInDoubt } from "./unit-in-doubt.js";

/** What is written for one column of the sink, if anything. */
export interface Outcome {
  readonly column: ExistingColumn;
  readonly draft?: ColumnDraft;
  /** The field that is named like it. */
  readonly value?: SourceValue;
  /** Why it gets no field, where one is named like it. */
  readonly obstacle?: string;
}

interface Key {
  readonly placement: Placement;
  readonly column: ExistingColumn;
}

/** Writes each column of a table. `all` has the tables that its references may lead to. */
export function draftColumns(placement: Placement, all: readonly Placement[]): readonly Outcome[] {
  return placement.table.columns.map((column): Outcome => {
    const filling = placement.columns.get(column);
    const value = filling?.kind === "field" ? filling.value : undefined;
    const written = filling && fill({ placement, column }, filling, all);
    if (typeof written === "object") {
      const { expr, note, ...conversion } = written;
      const more = { ...conversion, ...(value && settingsOf({ placement, column }, value, all)) };
      const ofValue = value && [
        danglingNote(column, value, more),
        lackingNote(column, value),
        unloadedNote({ placement, column }, all),
      ];
      const notes = [note, ...(ofValue ?? [])].filter((each) => each !== undefined);
      const draft = { name: column.name, expr, more: Object.keys(more).length > 0 ? more : undefined, notes };
      return { column, value, draft };
    }
    // The rows that refer to a key cannot know what its default gave it.
    const isNeeded = (column.notNull && !column.hasDefault) || (filling && placement.table.key.includes(column.name));
    return { column, value, obstacle: written, draft: isNeeded ? toFillIn(column, written) : undefined };
  });
}

function toFillIn({ name, type, declared }: ExistingColumn, obstacle = "no field is named like it"): ColumnDraft {
  const labels = type.kind === "enum" ? ` Its labels are ${type.labels.join(", ")}.` : "";
  return {
    name,
    expr: TO_FILL_IN,
    more: type.kind === "utf8" ? undefined : { type: formatType(typeToWrite(type)), exact: true },
    notes: [`This column (${declared}) needs a value, and ${obstacle}.${labels}`],
  };
}

/** A string says why the column cannot be filled. */
function fill(own: Key, filling: Filling, all: readonly Placement[]): Converted | string {
  const { placement, column } = own;
  const tag = tagOf(placement);
  switch (filling.kind) {
    case "in doubt":
      return `it is not clear whether ${filling.values.map(({ label }) => label).join(" or ")} is meant for it`;
    case "position":
      return { expr: "$index" };
    case "parent": {
      const parent = placement.parent;
      const far = parent?.table.columns.find(({ name }) => name === filling.column);
      if (!far || !parent?.columns.has(far)) return `its parent's ${filling.column} comes from no field`;
      const operand = { ...far, expr: `$parent.${writePath([far.name])}`, type: typeToWrite(far.type) };
      return far.type.kind === column.type.kind
        ? { expr: operand.expr }
        : (convert(operand, column) ?? "its parent's key has another type");
    }
    case "new key":
      if (filling.value) return fromField(own, filling.value, all);
      if (column.type.kind === "int") return { expr: `id_of(${tag}, $key)` };
      return convert({ expr: "$key", type: UUID }, column) ?? "no field is named like it";
    case "field":
      return fromField(own, filling.value, all);
  }
}

function fromField(own: Key, value: SourceValue, all: readonly Placement[]): Converted | string {
  const expr = expressionOf(value);
  const key = originOf(own, value, all);
  const ofKey = key?.placement.columns.get(key.column);
  const keyField = ofKey && "value" in ofKey ? ofKey.value : undefined;
  if (key && !keyField) {
    return `it refers to ${tableLabel(key.placement.table)}.${key.column.name}, which comes from no field`;
  }
  const isRenumbered = key && keyField && needsNewIds(keyField, key.column, ofKey?.kind === "new key");
  const newId = isRenumbered && {
    expr: `${key.column.type.kind === "int" ? "id_of" : "uuid_of"}(${tagOf(key.placement)}, ${expr})`,
    type: key.column.type.kind === "int" ? INT64 : UUID,
  };
  if (key && newId && newId.type.kind === own.column.type.kind) {
    const isUndeclared = key !== own && own.column.references.length === 0;
    const note = `It has no foreign key, and is taken to refer to ${tableLabel(key.placement.table)}.`;
    // It needs no conversion, since Postgres refuses a number that a narrower integer cannot hold.
    return { expr: newId.expr, note: isUndeclared ? note : undefined };
  }
  const format = value.csv?.format;
  if (format?.isAmbiguous && (isNumber(own.column.type) || isTime(own.column.type))) {
    const type = formatType(own.column.type);
    return { expr: TO_FILL_IN, type, exact: true, note: format.note.replace("It stays text", "Say how to read it") };
  }
  const doubt = unitInDoubt(value, own.column);
  if (doubt) return { expr: TO_FILL_IN, type: formatType(own.column.type), exact: true, note: doubt };
  const { proposed } = value;
  const isTimeOrBool = isTime(own.column.type) || own.column.type.kind === "bool";
  if (!newId && isTimeOrBool && proposed?.expr && !proposed.exact) {
    const read = convert({ expr: proposed.expr(expr), type: proposed.gives }, own.column);
    if (read) return { ...read, note: [proposed.note, read.note ?? []].flat().join(" ") };
  }
  const operand = newId || (value.csv ? inFormat({ ...value, expr }, format, own.column) : { ...value, expr });
  const converted = convert(operand, own.column);

  return (
    converted ??
    `${value.label} holds ${heldBy({ ...value, ...operand })}, which do not convert to ${own.column.declared}`
  );
}

const HELD: Partial<Record<DataType["kind"], string>> = { utf8: "strings", list: "arrays", struct: "objects" };

function heldBy({ type, profile }: SourceValue): string {
  const areIds = profile?.kinds.every(({ kind }) => kind === "objectid");
  return areIds ? "ObjectIds" : (HELD[type.kind] ?? `values of type ${formatType(type)}`);
}

/** The key whose values a column holds: the one that its references end at, or itself if it is a table's key. */
function originOf(own: Key, value: SourceValue, all: readonly Placement[]): Key | undefined {
  const seen = new Set<ExistingColumn>();
  let key = own;
  for (let next = referredKey(own, all); next && !seen.has(next.column); next = referredKey(next, all)) {
    seen.add(next.column);
    key = next;
  }
  if (key !== own) return key;
  if (own.column.references.length > 0) return undefined;
  if (isSoleKey(own.placement.table, own.column)) return own;
  return undeclaredKey(own, value, all);
}

/** The key that a column without a foreign key refers to, by its values or else by a name such as `user_id`. */
function undeclaredKey({ placement, column }: Key, value: SourceValue, all: readonly Placement[]): Key | undefined {
  const name = plainName(column.name);
  // Beside `owner_type`, an `owner_id` refers to several tables.
  const isPolymorphic = placement.table.columns.some((other) => plainName(other.name) === `${name.slice(0, -2)}type`);
  // A text column may be there to keep the old id.
  if (isPolymorphic || isText(column.type)) return undefined;
  const entity = value.profile?.reference?.entity;
  const [far, ...others] = all.filter(
    (each) => !each.parent && (entity ? each.flow.entity === entity : joinForms(each.names, ["id"]).includes(name)),
  );
  const key = far?.table.columns.find((each) => isSoleKey(far.table, each));
  const filling = key && far?.columns.get(key);
  const isFromKey = filling && "value" in filling && filling.value?.isKey && filling.value !== value;
  return far && key && isFromKey && others.length === 0 ? { placement: far, column: key } : undefined;
}

function referredKey({ column: { references } }: Key, all: readonly Placement[]): Key | undefined {
  for (const reference of references) {
    const placement = all.find(({ table }) => refersTo(reference, table));
    const column = placement?.table.columns.find(({ name }) => name === reference.column);
    if (placement && column) return { placement, column };
  }
  return undefined;
}

/** The types of key for which new ids can be made, and how a string that already is one looks. */
const WRITTEN_AS: Readonly<Record<string, RegExp>> = {
  int: /^(0|[1-9]\d{0,17})$/,
  uuid: /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i,
};

/** Whether a key's values are of a kind that its column cannot hold. Ids that it can hold are kept. */
function needsNewIds(
  { type: written, profile, inDocument, kinds, csv }: SourceValue,
  column: ExistingColumn,
  isNewKey: boolean,
): boolean {
  const pattern = WRITTEN_AS[column.type.kind];
  if (!pattern) return false;
  const fitting = column.type.kind === "int" ? "number" : "uuid";
  const type = csv?.format?.gives ?? written;
  if (type.kind !== "utf8" && type.kind !== "json") {
    return fitting !== (isNumber(type) ? "number" : type.kind);
  }
  // Where most values have a format, the others are mistakes.
  if (csv) return !csv.format || isNewKey;
  // A table's text has not been read. If it is named like the key it should be one, and otherwise it is a code.
  if (!inDocument) return isNewKey;
  if (!profile) return !kinds?.every((kind) => kind === fitting);
  return !profile.kinds.every(
    ({ kind, example = "" }) => kind === fitting || (kind === "string" && pattern.test(example)),
  );
}

function tagOf({ table }: Placement): string {
  return `'${tableLabel(table).replaceAll("'", "''")}'`;
}

function settingsOf(own: Key, value: SourceValue, all: readonly Placement[]): Record<string, string> {
  const { placement, column } = own;
  const key = referredKey(own, all);
  const isPlain = ["int", "uuid", "utf8"].includes(column.type.kind) && column.type.kind === key?.column.type.kind;
  const isHeldByChild = all.some(
    ({ parent, columns }) =>
      parent === placement && [...columns.values()].some((by) => by.kind === "parent" && by.column === column.name),
  );
  const identifies = placement.table.key.includes(column.name) || column.isSerial || isHeldByChild;
  return {
    ...(key &&
      isPlain &&
      isSoleKey(key.placement.table, key.column) && { references: tableLabel(key.placement.table) }),
    ...(column.notNull && column.hasDefault && value.nullable && !identifies && { if_null: "default" }),
  };
}

function unloadedNote(own: Key, all: readonly Placement[]): string | undefined {
  const [far] = own.column.references;
  if (!far || referredKey(own, all)) return undefined;
  const table = tableLabel({ schema: far.schema, name: far.table });
  return `It refers to ${table}, which no flow loads. Its rows must have the same ${far.column} as in the source.`;
}

function lackingNote({ notNull, hasDefault }: ExistingColumn, { profile }: SourceValue): string | undefined {
  const lacking = profile ? profile.absent + profile.nulls + profile.undefineds : 0;
  if (lacking === 0 || !notNull || hasDefault) return undefined;
  return `It is NOT NULL, and ${count(lacking, "value")} would be null, which rejects a record. \`coalesce\` can give one.`;
}

function danglingNote({ notNull }: ExistingColumn, { profile }: SourceValue, settings: object): string | undefined {
  const { dangling = 0, entity } = profile?.reference ?? {};
  if (dangling === 0 || !("references" in settings)) return undefined;
  const rules = notNull ? "`on_missing: drop_row` or `reject`" : "`on_missing: set_null`";
  return `${entity} lacks ${dangling} of its ids, which fails the run. To load without them, add ${rules}.`;
}
