// `on_missing` for a table that is complete only after the flow has loaded: its own, or one of a flow in a cycle with it.
// The rows are written as they are, and afterwards those whose key is missing are changed or deleted.
import type { Settling, Step } from "../../../runtime/plan/index.js";
import {
  code,
  type Code,
  column,
  type CommonTable,
  ident,
  literal,
  namer,
  parenthesized,
  select,
  type Select,
  sql,
  type Statement,
  subquery,
  table,
} from "../../sql/index.js";
import type { Column, Target } from "../ir/index.js";
import { equal, exists, namesOf, qualified, sought, tuple } from "../lower/expressions.js";
import type { FlowFiles, FlowStep } from "../lower/flow-files.js";
import type { Tables } from "../lower/tables.js";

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
  const stepsFor = (onMissing: string, statement: typeof dropRows, note: string): readonly Step[] =>
    tables.flow.targets.flatMap((target) =>
      target.columns
        .filter(({ reference }) => reference?.onMissing === onMissing && !reference.missing)
        .map((one): Step => {
          const { table: name } = target.config;
          const statements = [statement(tables, target, one, reach)];
          const step = {
            file: reach.file,
            name: `settle ${name}.${one.name}`,
            note: [`${one.place.path}.on_missing`, note, ...(reach.note ? [reach.note] : [])],
            target: name,
            statements,
          };
          return { ...files.add(step), gives: "tallies" };
        }),
    );
  return {
    drop: stepsFor("drop_row", dropRows, "It is repeated until no such step drops a row."),
    setNull: stepsFor("set_null", setNull, "It runs once no more rows are dropped."),
  };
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

function dropRows(tables: Tables, target: Target, one: Column, reach: Reach): Statement {
  const names = new Map([[target, "_ferry_dropped"]]);
  const nameOf = namer();
  const deleted = (from: Target, where: readonly Code[]): CommonTable => ({
    name: names.get(from) ?? "",
    statement: { kind: "delete", table: from.sqlName, alias: "stored", where, returning: sql`*` },
  });
  const deletions = [deleted(target, isDangling(tables, target, one, reach))];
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
