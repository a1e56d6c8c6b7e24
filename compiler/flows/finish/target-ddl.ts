import type {
  Condition,
  PlanColumn,
  PlanFlow,
  PlanForeignKey,
  PlanIndex,
  PlanPredicate,
  PlanTarget,
} from "../../../runtime/plan/index.js";
import { formatType } from "../../core/types/index.js";
import {
  bracketed,
  clauses,
  code,
  type Code,
  type ColumnDefinition,
  command,
  describeConditions,
  ident,
  literal,
  nameList,
  oneLine,
  select,
  sql,
  type Statement,
  subquery,
  table,
  type TableName,
  tableName,
} from "../../sql/index.js";
import { lastIdIn } from "../analyse/index.js";
import { type Column, type Flow, type Predicate, settingsOf, type Target } from "../ir/index.js";
import { enumOf, type ForeignKey, type Links } from "../resolve/index.js";
import {
  codeOf,
  equal,
  exists,
  type FlowFiles,
  type FlowStep,
  namesOf,
  offenders,
  qualified,
  type Tables,
} from "../lower/index.js";
import { keyTables } from "./work-tables.js";

/** Writes what a target needs before and after its load, and describes it for the plan. */
export function emitTarget(
  tables: Tables,
  target: Target,
  { foreignKeys, writers }: Links,
  files: FlowFiles,
): PlanTarget {
  const { config, sqlName } = target;
  // Every writer of a shared table describes the same one.
  const configs = writers.map((writer) => writer.target.config);
  const mayBeNull = ({ name, nullable }: Column): boolean =>
    nullable || writers.some((writer) => writer.target.columns.some((one) => one.name === name && one.nullable));
  const key = namesOf(target.key);
  const upsert = tables.flow.config.mode === "upsert";
  const earlyWhen = key.length > 0 && !upsert ? target.keyMayRepeatWhen : undefined;
  const createTable: Statement = {
    kind: "create table",
    table: sqlName,
    columns: target.columns.map((column) =>
      columnDefinition(column, config.shared ? mayBeNull(column) : column.nullable),
    ),
    primaryKey: key.length > 0 && !earlyWhen ? key : undefined,
  };
  const orderBy = config.distinct?.orderBy?.map(({ by, descending }) => (descending ? `${by.value} desc` : by.value));
  return {
    table: config.table,
    relation: config.relation,
    only: tables.flow.driver.only || undefined,
    sharedBy: writers.length > 1 ? writers.map(({ flow }) => flow) : undefined,
    parent: config.parent?.value,
    recordLink: target.recordLink && namesOf(target.recordLink.columns),
    unnest: config.unnest?.text,
    unnestReads: config.unnest && target.rows.reads,
    where: target.where.map(planPredicate),
    distinct: config.distinct && { orderBy },
    key,
    create: files.add({
      file: "create",
      name: `create ${config.table}`,
      note: [
        config.path,
        ...(writers.length > 1
          ? ["Each writer of this table describes all of it. It is made once, and so are its keys."]
          : []),
      ],
      statements: [createTable, ...(upsert ? childIndex(target) : [])],
    }),
    lateKey: earlyWhen && { earlyWhen, step: files.add(lateKeyStep(target, earlyWhen)) },
    keyTables: keyTables(tables, target),
    indexes: [
      ...columnLists(configs.flatMap(({ unique }) => unique)).map((names) =>
        emitIndex(tables, target, names, true, files),
      ),
      ...columnLists(configs.flatMap(({ indexes }) => indexes)).map((names) =>
        emitIndex(tables, target, names, false, files),
      ),
    ],
    foreignKeys: foreignKeys.map((foreignKey) => emitForeignKey(tables, target, foreignKey, files)),
    columns: target.columns.map((column) => planColumn(target, column, files)),
    count: files.add({
      file: "verify",
      name: `count ${config.table}`,
      note: earlyWhen && "Unless Postgres has just counted the right number, as it built the key.",
      statements: [select({ columns: [sql`count(*)`], from: table(sqlName) })],
    }),
  };
}

/** Writes the enum types that a flow's targets need. */
export function emitEnums({ targets }: Flow, files: FlowFiles): PlanFlow["enums"] {
  const used = targets.flatMap(({ columns }) => columns.flatMap((column) => enumOf(column) ?? []));
  return [...new Map(used.map((type) => [type.name, type])).values()].map(({ name, labels }) => {
    const statements = [command(code`CREATE TYPE ${ident(name)} AS ENUM ${bracketed(labels.map(literal))}`)];
    return { name, labels, create: files.add({ file: "create", name: `create type ${name}`, statements }) };
  });
}

export function planPredicate({ name, expression, reads }: Predicate): PlanPredicate {
  return { name, expression, reads };
}

function columnDefinition(column: Column, nullable: boolean): ColumnDefinition {
  return {
    name: column.name,
    type: column.postgresType,
    identity: settingsOf(column)?.identity,
    default: column.default && codeOf(column.default),
    notNull: !nullable,
  };
}

function alterTable(name: TableName, ...action: readonly Code[]): Statement {
  return command(clauses([sql`ALTER TABLE ${tableName(name)}`, ...action]));
}

function lateKeyStep({ config, sqlName, key }: Target, earlyWhen: readonly Condition[]): FlowStep {
  return {
    file: "finalize",
    name: `key of ${config.table}`,
    note: [
      "The mapping keeps this key distinct, so it is built after the load,",
      `unless ${describeConditions(earlyWhen)}.`,
    ],
    statements: [alterTable(sqlName, code`ADD PRIMARY KEY ${nameList(namesOf(key))}`)],
  };
}

// An upsert finds the rows that it replaces by their parent's key, or by their record's.
function childIndex({ sqlName, parentKey, recordLink, key }: Target): readonly Statement[] {
  const link = parentKey ?? recordLink?.columns;
  if (!link) return [];
  const leading = key.slice(0, link.length);
  const keyServes = link.every((column) => leading.includes(column));
  return keyServes ? [] : [{ kind: "create index", table: sqlName, columns: namesOf(link) }];
}

function planColumn(target: Target, column: Column, files: FlowFiles): PlanColumn {
  const { name, type, postgresType, nullable, expression, reads, copies } = column;
  const exact = exactNames(column);
  return {
    name,
    type,
    typeName: formatType(type),
    postgresType,
    secondDigits: column.value.secondDigits,
    nullable,
    expression,
    reads,
    default: column.default && oneLine(codeOf(column.default)),
    copies,
    ifNull: column.takesDefault ? "default" : undefined,
    idTag: type.kind === "int" ? lastIdIn(column.value)?.detail : undefined,
    onMissing: column.reference?.onMissing,
    looksIn: column.reference?.table,
    exact: exact.length > 0 ? exact : undefined,
    identity: settingsOf(column)?.identity ? files.add(sequenceStep(target, name)) : undefined,
  };
}

function exactNames(column: Column): readonly string[] {
  if (column.nest) return column.nest.columns.flatMap(exactNames).map((member) => `${column.name}.${member}`);
  return settingsOf(column)?.exact ? [column.name] : [];
}

function sequenceStep({ config, sqlName }: Target, column: string): FlowStep {
  const last = { name: "last", value: sql`greatest(max(${ident(column)}), $1::bigint)` };
  const sequence = sql`CAST(pg_get_serial_sequence(${literal(tableName(sqlName))}, ${literal(column)}) AS regclass)`;
  const advance = select({
    columns: [sql`setval(sequence, last)`],
    from: subquery(select({ columns: [last], from: table(sqlName) }), "loaded"),
    joins: [{ kind: "lateral", relation: { kind: "function", call: sequence, alias: "sequence" } }],
    where: [sql`last > coalesce(pg_sequence_last_value(sequence), 0)`],
  });
  return {
    file: "finalize",
    name: `sequence of ${config.table}.${column}`,
    note: "`$1` is the last value of the source's sequence, if it has one.",
    statements: [advance],
  };
}

/** The stored values of these columns that break a rule. One with a null breaks none. */
function storedOffenders(
  target: TableName,
  columns: readonly string[],
  { where = [], having }: { readonly where?: readonly Code[]; readonly having?: Code },
): Statement {
  const values = qualified("stored", columns);
  const present = values.map((value) => code`${value} IS NOT NULL`);
  return offenders(values, { from: table(target, "stored"), where: [...present, ...where], having });
}

// An index that is listed twice is built once.
function columnLists(indexes: Target["config"]["indexes"]): readonly (readonly string[])[] {
  const lists = indexes.map((names) => names.map(({ value }) => value));
  return [...new Map(lists.map((names) => [JSON.stringify(names), names])).values()];
}

/** What tells a table's indexes and constraints from others of the same names. */
function ownerOf({ shared, table: name, path }: Target["config"]): string {
  return shared ? name : path;
}

function emitIndex(
  tables: Tables,
  { config, sqlName }: Target,
  columns: readonly string[],
  unique: boolean,
  files: FlowFiles,
): PlanIndex {
  const name = tables.permanent(
    [config.name, ...columns, unique ? "key" : "idx"].join("_"),
    JSON.stringify([ownerOf(config), columns, unique]),
  );
  const note = `${config.path}.${unique ? "unique" : "indexes"}`;
  const create: Statement = { kind: "create index", name, unique, table: sqlName, columns };
  const duplicates = storedOffenders(sqlName, columns, { having: sql`count(*) > 1` });
  return {
    name,
    columns,
    create: files.add({ file: "finalize", name: `index ${name}`, note, statements: [create] }),
    duplicates: unique
      ? files.add({ file: "verify", name: `duplicates for ${name}`, note, statements: [duplicates] })
      : undefined,
  };
}

const ON_DELETE = {
  cascade: sql` ON DELETE CASCADE`,
  set_null: sql` ON DELETE SET NULL`,
  restrict: sql` ON DELETE RESTRICT`,
};

function emitForeignKey(
  tables: Tables,
  { config, sqlName }: Target,
  foreignKey: ForeignKey,
  files: FlowFiles,
): PlanForeignKey {
  const columns = namesOf(foreignKey.columns);
  const references = { table: foreignKey.references.config.table, columns: namesOf(foreignKey.references.key) };
  const name = tables.permanent(
    [config.name, ...columns, "fkey"].join("_"),
    JSON.stringify([ownerOf(config), columns, references.table]),
  );
  const referenced = tables.referenced(references.table).sqlName;
  const onDelete = foreignKey.onDelete?.value;
  const add = alterTable(
    sqlName,
    code`ADD CONSTRAINT ${ident(name)} FOREIGN KEY ${nameList(columns)}`,
    code`REFERENCES ${tableName(referenced)} ${nameList(references.columns)}${onDelete ? ON_DELETE[onDelete] : sql``} NOT VALID`,
  );
  const validate = alterTable(sqlName, sql`VALIDATE CONSTRAINT ${ident(name)}`);
  const matches = equal(qualified("referenced", references.columns), qualified("stored", columns));
  const isOrphan = code`NOT ${exists(table(referenced, "referenced"), matches)}`;
  const orphans = storedOffenders(sqlName, columns, { where: [isOrphan] });
  return {
    name,
    columns,
    references,
    onDelete,
    add: files.add({ file: "finalize", name: `add ${name}`, note: config.path, statements: [add] }),
    validate: files.add({ file: "finalize", name: `validate ${name}`, statements: [validate] }),
    orphans: files.add({ file: "verify", name: `orphans for ${name}`, note: config.path, statements: [orphans] }),
  };
}
