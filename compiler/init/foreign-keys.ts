// A source's foreign keys: `references:` where a flow can say it, and otherwise a statement for a script.
import type { LeftBehind, SurveyedForeignKey, SurveyedTable } from "../../runtime/plan/index.js";
import { comment, ident, join, type Sql, sql } from "../sql/index.js";
import { count } from "../syntax/diagnostics/index.js";
import type { ColumnDraft } from "./draft.js";
import { columnName } from "./names.js";

const ACTIONS = {
  cascade: sql`CASCADE`,
  set_null: sql`SET NULL`,
  set_default: sql`SET DEFAULT`,
  restrict: sql`RESTRICT`,
} as const;

/** A copied table, and the name of its target. */
export interface CopiedTable {
  readonly table: SurveyedTable;
  readonly name: string;
}

export interface PlacedKeys {
  /** What each column that refers to another table says besides. */
  readonly columns: ReadonlyMap<string, NonNullable<ColumnDraft["more"]>>;
  readonly statements: readonly Sql[];
  readonly leftBehind: readonly LeftBehind[];
}

export function placeForeignKeys(own: CopiedTable, copied: ReadonlyMap<string, CopiedTable>): PlacedKeys {
  const columns = new Map<string, Record<string, string>>();
  const statements: Sql[] = [];
  const leftBehind: LeftBehind[] = [];
  for (const key of own.table.foreignKeys ?? []) {
    const parent = copied.get(key.table);
    const reason = parent ? obstacleTo(key, own.table, parent.table) : "it refers to a table that is not copied";
    const [column = ""] = key.columns;
    if (!parent || reason) {
      leftBehind.push({ kind: "foreign key", name: `${own.table.name}.${key.name}`, reason });
    } else if (suitsFlow(key, own.table, parent.table) && !columns.has(column)) {
      columns.set(column, { references: parent.name, ...(key.onDelete && { on_delete: key.onDelete }) });
    } else statements.push(statementOf(key, own, parent));
  }
  return { columns, statements, leftBehind };
}

function obstacleTo(key: SurveyedForeignKey, own: SurveyedTable, parent: SurveyedTable): string | undefined {
  if (key.orphans) {
    return `${count(key.orphans, "row")} of ${own.name} ${key.orphans === 1 ? "has" : "have"} no exact match in ${parent.name}`;
  }
  const isUnique = [parent.schema.key, ...parent.unique].some(
    (columns) => columns.length === key.toColumns.length && columns.every((name) => key.toColumns.includes(name)),
  );
  if (!isUnique) return `Postgres needs a unique index on ${key.toColumns.join(", ")} of ${parent.name}`;
  const differing = key.columns.find((name, at) => kindOf(own, name) !== kindOf(parent, key.toColumns[at]));
  return differing === undefined ? undefined : `${differing} is not of the type that it refers to`;
}

/** Of the target's column. Columns of one kind can refer to each other. */
function kindOf({ schema, conversions }: SurveyedTable, name: string | undefined): string | undefined {
  const conversion = conversions?.find(({ column }) => column === name);
  const type = conversion?.gives ?? schema.fields.find((field) => field.name === name)?.type;
  if (type?.kind === "enum") return `enum ${type.name}`;
  return type?.kind === "int" && type.bits === 64 && !type.signed ? "decimal" : type?.kind;
}

function suitsFlow(key: SurveyedForeignKey, own: SurveyedTable, parent: SurveyedTable): boolean {
  const isToKey =
    key.columns.length === 1 && parent.schema.key.length === 1 && parent.schema.key[0] === key.toColumns[0];
  const isNullable = own.schema.fields.some(({ name, nullable }) => name === key.columns[0] && nullable);
  const canBeSaid = key.onDelete === "set_null" ? isNullable : key.onDelete !== "set_default";
  return isToKey && canBeSaid && key.onUpdate === undefined && !key.isDeferred;
}

function statementOf(key: SurveyedForeignKey, own: CopiedTable, parent: CopiedTable): Sql {
  const names = (columns: readonly string[]): Sql => join(columns.map((column) => ident(columnName(column))));
  const clauses = [
    sql`REFERENCES ${ident(parent.name)} (${names(key.toColumns)})`,
    ...(key.onDelete ? [sql`ON DELETE ${ACTIONS[key.onDelete]}`] : []),
    ...(key.onUpdate ? [sql`ON UPDATE ${ACTIONS[key.onUpdate]}`] : []),
    ...(key.isDeferred ? [sql`DEFERRABLE INITIALLY DEFERRED`] : []),
  ];
  const lines = [
    sql`-- ${comment(`${own.table.name}: ${key.name}`)}`,
    sql`ALTER TABLE ${ident(own.name)} ADD FOREIGN KEY (${names(key.columns)})`,
    sql`  ${join(clauses, " ")};`,
  ];
  return join(lines, "\n");
}
