import type { PlanJoin } from "../../../runtime/plan/index.js";
import { postgresType } from "../../core/types/index.js";
import {
  call,
  clauses,
  code,
  type Code,
  column,
  columnsIn,
  command,
  ident,
  insert,
  type Join as SqlJoin,
  literal,
  nameList,
  parenthesized,
  type Relation,
  select,
  sql,
  type Statement,
  statementCode,
  subquery,
  table,
} from "../../sql/index.js";
import { columnAt, type Join, pathText, rowAlias } from "../ir/index.js";
import { asText, codeOf, fewSortKeys, namesOf, operandOf, over, qualified, sortKey } from "./expressions.js";
import type { FlowFiles, FlowStep } from "./flow-files.js";
import { emitInput } from "./inputs.js";
import { matchColumns } from "./match-columns.js";
import { fillMirror } from "./mirror.js";
import { originOf, SOUGHT, soughtDigest } from "./origins.js";
import { checksOf, reject, rejectFailing, removeRecords } from "./rejections.js";
import { JOINED_RECORD, overflowRead, positionOf, type RowTable, relationOf, type TablePart } from "./row-table.js";
import { REJECTED } from "./shared-steps.js";
import type { Tables } from "./tables.js";
import { takenStep } from "./tally-steps.js";

/** Describes a join for the plan, and writes the steps that copy and index its entity. */
export function emitJoin(tables: Tables, join: Join, files: FlowFiles): PlanJoin {
  return {
    alias: join.input.alias,
    cardinality: join.config.cardinality,
    target: join.config.target,
    strategy: join.strategy,
    reason: join.reason,
    keys: planKeys(join),
    input: emitInput(tables, join.input, tables.copied(join).name, files),
    rangeFields: join.rangeFields,
    index: files.add(indexStep(tables, join)),
    taken: join.config.cardinality === "many" ? files.add(takenStep(tables, join)) : undefined,
  };
}

function planKeys({ config, input: { staging } }: Join): PlanJoin["keys"] {
  return config.keys.map(({ path, other }) => {
    const name = pathText(path.value);
    const isPlain = staging.shape === "rows" && staging.isPlain;
    const staged = staging.shape === "documents" ? columnAt(path.value) : isPlain ? String(path.value[0]) : name;
    return {
      column: name,
      equals: other.value,
      staged: staged === name ? undefined : staged,
    };
  });
}

// Postgres cannot use an index that follows an UPDATE in its transaction, so the rows are written anew instead.
function addConvertedKeys(tables: Tables, join: Join): readonly Statement[] {
  const joined = tables.joined(join);
  const added = matchColumns(tables, join).flatMap(({ name, computed }) =>
    computed ? [{ name, type: postgresType(computed.type), value: codeOf(computed) }] : [],
  );
  if (added.length === 0) return [];
  const own = joined.overflow.length > 0 ? ["_record", ...namesOf(joined.columns)].map(ident) : [sql`*`];
  const converted = select({
    columns: [...own, ...added],
    from: relationOf(joined, join.alias, columnsIn(added.map(({ value }) => value))),
  });
  return [
    command(clauses([sql`CREATE TEMP TABLE _ferry_converted AS`, statementCode(converted)])),
    command(sql`TRUNCATE ${ident(joined.name)}`),
    ...added.map(({ name, type }) => command(sql`ALTER TABLE ${ident(joined.name)} ADD COLUMN ${ident(name)} ${type}`)),
    insert({ table: joined.name, rows: select({ columns: [sql`*`], from: table("_ferry_converted") }) }),
    command(sql`DROP TABLE _ferry_converted`),
  ];
}

/** Readies the copy of a joined entity for lookups. */
function indexStep(tables: Tables, join: Join): FlowStep {
  const joined = tables.joined(join);
  const index = (name: string, columns: readonly string[], sorted: readonly string[] = []): readonly Statement[] => [
    { kind: "create index", table: name, columns: [...new Set([...columns, ...sorted])] },
    command(code`ANALYZE ${ident(name)} ${nameList(columns)}`),
  ];
  return {
    file: "stage",
    name: `index ${join.input.alias}`,
    note: `Once \`${join.input.staging.label}\` is copied.`,
    statements: [
      ...(tables.flow.follows ? fillMirror(tables, join) : []),
      ...joined.overflow.flatMap(({ name }) => index(name, ["_record"])),
      ...(tables.flow.follows ? [] : addConvertedKeys(tables, join)),
      ...index(joined.name, namesOf(matchColumns(tables, join)), presorted(tables, join)),
    ],
  };
}

/** The columns that an index should also have, to spare a direct nest a sort for each record. A long value would not fit in it. */
function presorted(tables: Tables, join: Join): readonly string[] {
  const isShort = join.order.every(({ type }) => ["int", "uuid", "date", "timestamp"].includes(type.kind));
  const isInOrder = tables.direct.get(join)?.orderBy.length === 0;
  // An index has at most 32 columns.
  return isInOrder && isShort && join.keys.length + join.order.length <= 32
    ? namesOf(columnsIn(join.order.map(codeOf)))
    : [];
}

/** Fetches the rows that match this chunk's records, or a target's rows. A second match of a `one` join rejects its record. */
export function matchSteps(tables: Tables, join: Join): readonly FlowStep[] {
  const { alias } = join.input;
  const note = join.config.path;
  const matched = tables.matched.get(join) ?? tables.record;
  const checks = join.keys.flatMap(({ other }) => checksOf(other));
  const match = tables.direct.has(join)
    ? []
    : [fetchMatches(tables, join, matched), ...fetchOverflow(tables.joined(join), matched)];
  const secondMatches = join.config.cardinality === "one" ? rejectSecondMatches(tables, join, matched) : [];
  return [
    {
      file: "check",
      name: `check join ${alias}`,
      note,
      ...rejectFailing(tables, join.rows, join.rows?.table, checks),
    },
    {
      file: "load",
      name: `link ${alias}`,
      note: "What each record seeks, matched or not, so that it is loaded again if that changes.",
      statements: tables.flow.driver.followed ? [addLinks(tables, join)] : [],
    },
    { file: "load", name: `join ${alias}`, note, statements: match },
    { file: "check", name: `second matches of ${alias}`, note, statements: secondMatches },
  ];
}

function addLinks(tables: Tables, join: Join): Statement {
  const rows = tables.select(join.rows, {
    distinct: join.rows && true,
    columns: [...originOf(tables.flow.driver), { ...SOUGHT, value: soughtDigest(join, "other") }],
    where: join.keys.map(({ other }) => code`${operandOf(other)} IS NOT NULL`),
    layout: "listed",
  });
  return insert({ table: tables.links(join), rows });
}

function fetchMatches(tables: Tables, join: Join, matched: RowTable): Statement {
  const { alias } = join;
  const joined = tables.joined(join);
  const isOne = join.config.cardinality === "one";
  const record = column(rowAlias(0), "_record");
  const order = fewSortKeys(join.order.map((value) => sortKey(operandOf(value), value.type)));
  const nth = over(sql`row_number()`, {
    partitionBy: [record],
    orderBy: order.length > 0 ? order : [column(alias, "_record")],
  });
  const probes = overflowRead(joined, alias, columnsIn(order)).map((part) => probe(part, sql`joined._record`));
  const from: Relation =
    probes.length > 0
      ? { kind: "joined", from: table(joined.name, "joined"), joins: probes, alias }
      : table(joined.name, alias);
  const matches = select({
    columns: [sql`*`],
    from,
    where: matchColumns(tables, join).map(({ name, other }) => code`${column(alias, name)} = ${operandOf(other)}`),
    ...(isOne ? { limit: 2 } : { fenced: true }),
  });
  const rows = tables.select(join.rows, {
    columns: [
      ...tables.position(join.rows),
      ...(isOne ? [] : [code`${nth} - 1`]),
      ...qualified(alias, [...namesOf(joined.columns), ...(joined.overflow.length > 0 ? ["_record"] : [])]),
    ],
    joins: [{ kind: "lateral", relation: subquery(matches, alias) }],
    layout: "listed",
  });
  return insert({ table: matched.name, rows });
}

/** Joins the row of a part that belongs to this record of the joined entity, by its index. */
function probe({ name, columns }: TablePart, record: Code): SqlJoin {
  const where = [code`_record = ${record}`];
  const row = select({
    columns: namesOf(columns).map(ident),
    from: table(name),
    where,
    fenced: true,
    layout: "packed",
  });
  return { kind: "lateral", relation: subquery(row, name) };
}

function fetchOverflow(joined: RowTable, matched: RowTable): readonly Statement[] {
  return joined.overflow.map((part, nth) => {
    const rows = select({
      columns: [...qualified("matches", positionOf(matched.depth)), sql`${ident(part.name)}.*`],
      from: table(matched.name, "matches"),
      joins: [probe(part, column("matches", JOINED_RECORD.name))],
    });
    return insert({ table: matched.overflow[nth]?.name ?? "", rows });
  });
}

function rejectSecondMatches(
  tables: Tables,
  { alias, input, keys, rows }: Join,
  matched: RowTable,
): readonly Statement[] {
  const value = call(sql`min`, call(sql`concat_ws`, literal(", "), ...keys.map(({ own }) => asText(own))));
  const reason = literal(`${input.alias}: more than one match in ${input.staging.label}, and the join says \`one\``);
  const repeated = {
    from: relationOf(matched, alias, columnsIn([value])),
    // Counting takes a fifth of the time of grouping, and seldom leaves anything to group.
    where:
      matched.depth === 0
        ? [parenthesized(select({ columns: [sql`count(*) > count(DISTINCT _record)`], from: table(matched.name) }))]
        : [],
    groupBy: positionOf(matched.depth).map(ident),
    having: sql`count(*) > 1`,
  };
  return [reject(rows?.table, { reason, value }, repeated), ...removeRecords(REJECTED, [tables.record, matched])];
}
