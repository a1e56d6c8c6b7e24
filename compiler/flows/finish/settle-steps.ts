// `on_missing` for a table that is complete only after the flow has loaded: its own, or one of a flow in a cycle with it.
// The rows are written as they are, and afterwards those whose key is missing are changed or deleted.
import type { Settling, Step } from "../../../runtime/plan/index.js";
import {
  clauses,
  code,
  type Code,
  column,
  command,
  type CommonTable,
  ident,
  literal,
  namer,
  parenthesized,
  select,
  type Select,
  sql,
  type Statement,
  statementCode,
  subquery,
  table,
} from "../../sql/index.js";
import type { Column, Target } from "../ir/index.js";
import {
  equal,
  exists,
  type FlowFiles,
  type FlowStep,
  namesOf,
  qualified,
  sought,
  type Tables,
  tuple,
} from "../lower/index.js";

/** Which of a target's rows, called `stored`, may be settled. */
export interface Reach {
  readonly file: FlowStep["file"];
  readonly rowsOf: (target: Target) => readonly Code[];
  /** They are so few that each is best looked up by index. */
  readonly isFew: boolean;
  readonly note?: string;
}

/** Rows that were there before the run are left as they are. The setting is the age of the run's first transaction. */
const WRITTEN_BY_RUN: Reach = {
  file: "finalize",
  rowsOf: () => [sql`age(stored.xmin) <= current_setting('ferry.written_within')::integer`],
  isFew: false,
  note: "The last condition leaves out rows that were there before the run.",
};

export function settleSteps(tables: Tables, files: FlowFiles, reach: Reach = WRITTEN_BY_RUN): Settling {
  const stepsFor = (onMissing: string, verb: string, statementsOf: typeof dropChains, note: string): readonly Step[] =>
    tables.flow.targets.flatMap((target) =>
      target.columns
        .filter(({ reference }) => reference?.onMissing === onMissing && !reference.missing)
        .flatMap((one): Step | [] => {
          const { table: name } = target.config;
          const statements = statementsOf(tables, target, one, reach);
          const step = {
            file: reach.file,
            name: `${verb} ${name}.${one.name}`,
            note: [`${one.place.path}.on_missing`, note, ...(reach.note ? [reach.note] : [])],
            target: name,
            statements,
          };
          return statements.length > 0 ? { ...files.add(step), gives: "tallies" } : [];
        }),
    );
  const drop = stepsFor("drop_row", "settle", dropDangling, "It is repeated until no such step drops a row.");
  const chains = stepsFor("drop_row", "settle chains of", dropChains, "It runs only if that takes many turns.");
  return {
    drop,
    dropChains: chains.length > 0 ? chains : undefined,
    setNull: stepsFor("set_null", "settle", (...of) => [setNull(...of)], "It runs once no more rows are dropped."),
  };
}

function dropDangling(tables: Tables, target: Target, one: Column, reach: Reach): readonly Statement[] {
  return [dropRows(tables, target, one, reach, isDangling(tables, target, one, reach))];
}

/** For a reference to the table itself: drops the dangling rows with all that lead to them, by an indexed copy of the links. */
function dropChains(tables: Tables, target: Target, one: Column, reach: Reach): readonly Statement[] {
  const [key] = qualified("stored", namesOf(target.key));
  if (!key || reach.isFew || one.reference?.table !== target.config.table) return [];
  const from = table(target.sqlName, "stored");
  const columns = [
    { name: "referrer", value: key },
    { name: "referred", value: column("stored", one.name) },
  ];
  const links = select({ columns, from, where: reach.rowsOf(target) });
  const dangling = select({ columns: [key], from, where: isDangling(tables, target, one, reach) });
  const lost = clauses([
    code`WITH RECURSIVE _ferry_lost (id) AS (${statementCode(dangling)}`,
    sql`UNION SELECT referrer FROM _ferry_lost AS lost, LATERAL (SELECT referrer FROM _ferry_chains WHERE referred = lost.id OFFSET 0) AS next)`,
    sql`SELECT id FROM _ferry_lost`,
  ]);
  return [
    command(clauses([sql`CREATE TEMP TABLE _ferry_chains AS`, statementCode(links)])),
    { kind: "create index", table: "_ferry_chains", columns: ["referred"] },
    command(sql`ANALYZE _ferry_chains`),
    dropRows(tables, target, one, reach, [code`${key} IN (${lost})`]),
    command(sql`DROP TABLE _ferry_chains`),
  ];
}

function isDangling(tables: Tables, target: Target, { name, reference }: Column, reach: Reach): readonly Code[] {
  const referenced = tables.referenced(reference?.table ?? "");
  const value = column("stored", name);
  const where = equal(qualified("referenced", namesOf(referenced.key)), sought([value], referenced.key));
  const from = table(referenced.sqlName, "referenced");
  const isMissing = reach.isFew
    ? code`${parenthesized(select({ columns: [sql`true`], from, where: [where], limit: 1 }))} IS NULL`
    : code`NOT ${exists(from, where)}`;
  return [code`${value} IS NOT NULL`, isMissing, ...reach.rowsOf(target)];
}

function counted(kind: string, { config }: Target, subject: string, changed: string): Select {
  const texts = { kind, target: config.table, subject };
  const columns = Object.entries(texts).map(([name, text]) => ({ name, value: literal(text) }));
  return select({ columns: [...columns, sql`count(*)`], from: table(changed) });
}

function setNull(tables: Tables, target: Target, one: Column, reach: Reach): Statement {
  const where = isDangling(tables, target, one, reach);
  const nulled = {
    kind: "update",
    table: target.sqlName,
    alias: "stored",
    columns: one.name,
    values: sql`NULL`,
    where,
    returning: sql`1`,
  } as const;
  return {
    ...counted("nulled", target, one.name, "_ferry_nulled"),
    with: [{ name: "_ferry_nulled", statement: nulled }],
  };
}

function dropRows(tables: Tables, target: Target, one: Column, reach: Reach, isLost: readonly Code[]): Statement {
  const names = new Map([[target, "_ferry_dropped"]]);
  const nameOf = namer();
  const deleted = (from: Target, where: readonly Code[]): CommonTable => ({
    name: names.get(from) ?? "",
    statement: { kind: "delete", table: from.sqlName, alias: "stored", where, returning: sql`*` },
  });
  const deletions = [deleted(target, isLost)];
  const counts = [counted("dropped", target, one.name, "_ferry_dropped")];
  for (const child of tables.flow.targets) {
    const { parent, parentKey = [] } = child;
    const above = parent && names.get(parent);
    if (!parent || above === undefined) continue;
    const name = nameOf(`_ferry_dropped_${child.config.name}`, child.config.path);
    names.set(child, name);
    const keys = select({ columns: namesOf(parent.key).map(ident), from: table(above) });
    const hasLostParent = code`${tuple(qualified("stored", namesOf(parentKey)))} IN ${parenthesized(keys)}`;
    deletions.push(deleted(child, [hasLostParent, ...(reach.isFew ? reach.rowsOf(child) : [])]));
    counts.push(counted("dropped below", child, `${target.config.table}.${one.name}`, name));
  }
  const [only, second] = counts;
  const all = subquery({ kind: "set operation", operator: "UNION ALL", queries: counts }, "counts");
  return { ...(only && !second ? only : select({ columns: [sql`*`], from: all })), with: deletions };
}
