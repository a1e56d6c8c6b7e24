import { sortedBy } from "../../../config/index.js";
import { BOOL, DATE, isTime, modelTypeName } from "../../../core/types/index.js";
import { fitsIdentifier, MAX_IDENTIFIER_BYTES } from "../../../sql/index.js";
import { type Diagnostic, type Located, type Place, suggest } from "../../../syntax/diagnostics/index.js";
import { PERIODS, refuse, RESERVED_MEMBERS } from "../../core/index.js";
import type { MartDeclaration } from "../../read/index.js";
import type { Entity, Silver } from "../silver/index.js";
import { type FieldColumn, type Join, type MartColumn, type RoleColumn, roleColumnName } from "./mart.js";
import { resolveJoin } from "./resolve-join.js";
import { undeclaredZone } from "./undeclared-zone.js";

const QUALITY_FLAG_COLUMN = "has_quality_flags";

export interface Flattened {
  readonly joins: readonly Join[];
  readonly columns: ReadonlyMap<string, MartColumn>;
  /** False if a step was refused without adding its columns, so that a name missing from them proves nothing. */
  readonly whole: boolean;
  readonly diagnostics: readonly Diagnostic[];
}

/** The columns of a mart: its base's fields, then what each step adds. */
export function flatten(mart: MartDeclaration, base: Entity, silver: Silver): Flattened {
  const diagnostics: Diagnostic[] = [];
  const joins: Join[] = [];
  const columns = new Map<string, MartColumn>();
  const add = (added: readonly MartColumn[], step: Place, cure: string): void => {
    const [problem] = added.flatMap(({ name }) => namingProblem(name, columns) ?? []);
    if (problem) diagnostics.push(refuse("GuardrailError", step, problem, cure));
    for (const column of added) if (!columns.has(column.name)) columns.set(column.name, column);
  };

  add(fieldColumns(base), mart.base, "rename the field");
  let whole = true;
  const checkDate = (name: Located<string>, use: string): readonly Diagnostic[] =>
    whole || columns.has(name.value) ? checkDateColumn(name, columns, use) : [];
  for (const step of mart.flatten) {
    if (step.kind === "date") {
      diagnostics.push(...checkDate(step.date, `the date role \`${step.role}\``));
      add(roleColumns(step.role, step.date.value), step, "choose another `role`");
      continue;
    }
    const { join, diagnostics: found } = resolveJoin(step, { mart, base, joins }, silver);
    diagnostics.push(...found, ...(step.asOf ? checkDate(step.asOf, "an `as_of` anchor") : []));
    whole &&= join !== undefined;
    if (!join) continue;
    joins.push(join);
    const added = fieldColumns(join.entity, join).filter((column) => !repeatsForeignKey(column, join, columns));
    add(added, step, "choose another `prefix`");
  }
  if (base.rules.length > 0)
    columns.set(QUALITY_FLAG_COLUMN, { kind: "generated", name: QUALITY_FLAG_COLUMN, type: BOOL });
  return { joins, columns: new Map(sortedBy(columns, ([name]) => name)), whole, diagnostics };
}

export function roleColumns(role: string, source: string): readonly RoleColumn[] {
  return PERIODS.map((period) => ({
    kind: "role",
    name: roleColumnName(role, period),
    type: DATE,
    role,
    period,
    source,
  }));
}

function fieldColumns(entity: Entity, join?: Join): readonly FieldColumn[] {
  const prefix = join?.step.prefix ?? "";
  return entity.columns.map((field) => ({
    kind: "field",
    name: prefix + field.name,
    type: field.type,
    entity,
    field,
    join,
  }));
}

/** Under the prefix `order_`, an order's `id` has the name of the `order_id` that it is joined by, which stands for it. */
function repeatsForeignKey(
  { name, field }: FieldColumn,
  join: Join,
  columns: ReadonlyMap<string, MartColumn>,
): boolean {
  const taken = columns.get(name);
  if (taken?.kind !== "field" || taken.join !== join.from) return false;
  return join.relationship.via.some(({ from, to }) => from.value === taken.field.name && to.value === field.name);
}

function namingProblem(name: string, columns: ReadonlyMap<string, MartColumn>): string | undefined {
  if (columns.has(name)) return `the mart already has a column \`${name}\``;
  if (RESERVED_MEMBERS.includes(name)) return `the column name \`${name}\` is reserved`;
  return fitsIdentifier(name) ? undefined : `the column name \`${name}\` is longer than ${MAX_IDENTIFIER_BYTES} bytes`;
}

/** `columns` are those of the base and of the steps so far. */
function checkDateColumn(
  name: Located<string>,
  columns: ReadonlyMap<string, MartColumn>,
  use: string,
): readonly Diagnostic[] {
  const fields = [...columns.values()].filter((column) => column.kind === "field");
  const column = fields.find((field) => field.name === name.value);
  if (column && isTime(column.type)) return undeclaredZone(column.field, name, use);
  const dates = fields.filter((field) => isTime(field.type)).map((field) => field.name);
  const message = column
    ? `\`${name.value}\` is ${modelTypeName(column.type)}, and ${use} needs a date or a timestamp`
    : `there is no mapped field \`${name.value}\` in the base or in an earlier step`;
  const help = "name a date of the base, or `<prefix><field>` after the `via` step that joins it";
  return [refuse("GuardrailError", name, message, suggest(name.value, dates) ?? help)];
}
