import {
  call,
  chain,
  code,
  type Code,
  column,
  ident,
  nameList,
  parenthesized,
  type Query,
  select,
  sql,
  type Statement,
  subquery,
  table,
  type TableName,
} from "../../sql/index.js";
import type { Target } from "../ir/index.js";
import {
  compared,
  countWritten,
  earlyTable,
  equal,
  exists,
  type FlowStep,
  heldRows,
  insertIntoTarget,
  namesOf,
  offenders,
  preferred,
  qualified,
  type Tables,
} from "../lower/index.js";

/** Whether a table has the key of the row called `held`. */
function hasKey(name: TableName, target: Target): Code {
  const key = namesOf(target.key);
  return exists(table(name, "stored"), equal(qualified("stored", key), qualified("held", key)));
}

/** Under `distinct: true`, lists the keys whose rows differ, from each other or from one that an insert would keep. */
export function conflictStep(tables: Tables, target: Target): FlowStep {
  const { table: name, path } = target.config;
  const key = namesOf(target.key);
  const columns = compared(target);
  const held = select({ distinct: true, columns, from: heldRows(tables, target) });
  const waitingKeys: Query = {
    kind: "set operation",
    operator: "EXCEPT",
    queries: [heldRows(tables, target), table(earlyTable(tables, target))].map((from) =>
      select({ columns: key.map(ident), from }),
    ),
  };
  const stored = select({
    columns,
    from: table(target.sqlName),
    where: [code`${nameList(key)} IN ${parenthesized(waitingKeys)}`],
  });
  const versions: Query =
    tables.flow.config.mode === "insert" ? { kind: "set operation", operator: "UNION", queries: [held, stored] } : held;
  return {
    file: "verify",
    name: `conflicts in ${name}`,
    note: `${path}.distinct`,
    statements: [offenders(key.map(ident), { from: subquery(versions, "versions"), having: sql`count(*) > 1` })],
  };
}

/** Moves one row for each key into the target. An insert leaves a row that is there already. */
export function gatherSteps(tables: Tables, target: Target): readonly FlowStep[] {
  const { table: name, path } = target.config;
  const upsert = tables.flow.config.mode === "upsert";
  const key = namesOf(target.key).map(ident);
  const isWaiting = code`NOT ${hasKey(earlyTable(tables, target), target)}`;
  const waitingKeys = select({
    columns: [{ name: "found", value: hasKey(target.sqlName, target) }],
    from: subquery(select({ distinct: true, columns: key, from: heldRows(tables, target) }), "held"),
    where: [isWaiting],
  });
  const count = countWritten(
    target,
    { inserted: sql`count(*) FILTER (WHERE NOT found)`, updated: upsert ? sql`count(*) FILTER (WHERE found)` : sql`0` },
    { from: subquery(waitingKeys, "keys") },
  );
  const chosen = select({
    ...preferred(target, key),
    columns: target.columns.map((one) => ({ name: one.name, value: column("held", one.name) })),
    from: heldRows(tables, target),
    where: upsert ? [isWaiting] : [isWaiting, code`NOT ${hasKey(target.sqlName, target)}`],
    layout: "listed",
  });
  const about = { file: "finalize", note: `${path}.distinct`, target: name } as const;
  return [
    { ...about, name: `gather ${name}`, statements: [count, insertIntoTarget(target, chosen, upsert)] },
    { ...about, name: `correct ${name}`, when: ["strict_lookup"], statements: correctEarlyRows(tables, target) },
  ];
}

/** The row of a key that was written first need not be the one to keep. */
function correctEarlyRows(tables: Tables, target: Target): readonly Statement[] {
  const { distinct, ingestionMetadata } = target.config;
  const key = namesOf(target.key);
  const others = namesOf(target.columns).filter((one) => !key.includes(one));
  if (others.length === 0 || !(distinct?.orderBy || ingestionMetadata)) return [];
  const row = (alias: string): Code => call(sql`ROW`, ...qualified(alias, others));
  const kept = select({ ...preferred(target, key.map(ident)), columns: [sql`*`], from: heldRows(tables, target) });
  return [
    {
      kind: "update",
      table: target.sqlName,
      alias: "stored",
      columns: others,
      values: row("kept"),
      from: subquery(kept, "kept"),
      joins: [{ kind: "inner", relation: table(earlyTable(tables, target), "early"), using: key }],
      where: [
        equal(qualified("stored", key), qualified("kept", key)),
        chain([code`${row("kept")}::text`, code`${row("early")}::text`], sql`<>`),
      ],
    },
  ];
}
