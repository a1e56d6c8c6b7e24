import type { ColumnDefault, LeftBehind, Survey, SurveyedTable } from "../../runtime/plan/index.js";
import { formatType } from "../core/types/index.js";
import type { Sql } from "../sql/index.js";
import { writePath } from "../syntax/grammar/index.js";
import { afterScript } from "./after-script.js";
import { type ColumnDraft, type Draft, SINK_SCHEMA, type TargetDraft, UNWRITABLE, isWritable } from "./draft.js";
import { screenSecrets } from "./dump-secrets.js";
import { type PlacedKeys, placeForeignKeys } from "./foreign-keys.js";
import { columnName, type Named, Names } from "./names.js";

/** A flow for each table, which copies it as it is: into `schema` if one is given, and else into the sink's. No target gets a name that is `taken`. */
export function draftTables(survey: Survey, schema: string = SINK_SCHEMA, taken: readonly string[] = []): Draft {
  const leftBehind: LeftBehind[] = [...survey.leftBehind];
  const copied = survey.tables.filter(({ name, schema }) => {
    const writable = [name, ...schema.fields.map((field) => field.name)].every(isWritable);
    if (!writable) leftBehind.push({ kind: "table", name, reason: UNWRITABLE });
    else if (name === "") leftBehind.push({ kind: "table", name: '""', reason: "a flow needs a name to read it by" });
    return writable && name !== "";
  });
  const named = new Names(taken).takeAll(
    copied.map((table) => ({ table, spelled: table.name, wanted: table.name.replaceAll(".", "_") })),
  );
  const targetNames = new Map(named.map(({ table, name }) => [table.name, name]));
  const byName = new Map(named.map((each) => [each.table.name, each]));
  const statements: Sql[] = [];
  const flows = named.map(({ table, ...target }) => {
    const keys = placeForeignKeys({ table, name: target.name }, byName);
    statements.push(...keys.statements);
    leftBehind.push(...keys.leftBehind);
    const columns = columnsOf(table, targetNames, keys, leftBehind);
    const placed = { ...targetOf(table, target, columns), schema: schema === SINK_SCHEMA ? undefined : schema };
    return { entity: table.entity, schema: table.schema, conversions: table.conversions, targets: [placed] };
  });
  const scripts = new Map(
    afterScript("01-foreign-keys", "The source's foreign keys that a flow cannot describe.", statements),
  );
  return { flows, leftBehind, scripts, remarks: [...(survey.remarks ?? []), ...copied.flatMap(secretDefaults)] };
}

/** The flows are committed. As in a script, such a default stays, since data may depend on it. */
function secretDefaults({ name, defaults }: SurveyedTable): LeftBehind[] {
  return defaults.flatMap(({ column, value }) => {
    const { warning } = screenSecrets("DEFAULT", `${column} DEFAULT ${defaultText(value)}`);
    return warning === undefined ? [] : { kind: "default", name: `${name}.${column}`, reason: warning };
  });
}

function targetOf(
  { name, schema, indexes, unique }: SurveyedTable,
  target: Named,
  columns: readonly ColumnDraft[],
): TargetDraft {
  const notes = [...target.notes];
  if (name.includes(".")) notes.push("A target's name cannot have a dot.");
  const heirs = schema.includes ?? [];
  if (heirs.length > 0) {
    notes.push(`It also gets the rows of ${heirs.join(", ")}, which inherit from it and may repeat its key.`);
  }
  const renamed = (names: readonly string[]): string[] => names.map(columnName);
  return {
    table: target.name,
    notes,
    key: heirs.length > 0 ? [] : renamed(schema.key),
    indexes: indexes.map(renamed),
    unique: unique.map(renamed),
    star: true,
    except: schema.fields.map((field) => field.name).filter((field) => columnName(field) !== field),
    columns,
  };
}

/** The columns that need more said than `"*"` does. */
function columnsOf(
  table: SurveyedTable,
  targetNames: ReadonlyMap<string, string>,
  keys: PlacedKeys,
  leftBehind: LeftBehind[],
): ColumnDraft[] {
  return table.schema.fields.flatMap(({ name }): ColumnDraft[] => {
    const conversion = table.conversions?.find(({ column, isLocked }) => column === name && !isLocked);
    const more: Record<string, string | boolean> = {
      ...(conversion?.exact && { type: formatType(conversion.gives), exact: true }),
      ...(conversion?.nullable === false && { nullable: false }),
      ...keys.columns.get(name),
    };
    const leave = (kind: string, reason: string): unknown =>
      leftBehind.push({ kind, name: `${table.name}.${name}`, reason });
    if (table.identities.includes(name)) more.identity = true;

    const referred = table.references.find(({ column }) => column === name)?.table;
    const target = referred === undefined ? undefined : targetNames.get(referred);
    if (target !== undefined) more.references = target;
    else if (referred !== undefined) leave("foreign key", "it refers to a table that is not copied");

    const initial = table.defaults.find(({ column }) => column === name)?.value;
    if (initial && isWritable(defaultText(initial))) more.default = defaultText(initial);
    else if (initial) leave("default", UNWRITABLE);
    const [path, hasMore] = [writePath([name]), Object.keys(more).length > 0];
    const notes = [
      conversion?.note ?? [],
      columnName(name) === name ? [] : "Postgres does not allow its own name.",
    ].flat();
    const expr = conversion?.expr?.(path) ?? path;
    return hasMore || notes.length > 0
      ? [{ name: columnName(name), expr, more: hasMore ? more : undefined, notes }]
      : [];
  });
}

function defaultText(value: ColumnDefault): string {
  if (value.kind === "now") return "now()";
  return value.kind === "text" ? `'${value.text.replaceAll("'", "''")}'` : value.text;
}
