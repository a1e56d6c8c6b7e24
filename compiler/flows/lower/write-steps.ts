import { lowerValue } from "../../core/lower/index.js";
import {
  call,
  callHelper,
  code,
  type Code,
  ident,
  insert,
  parenthesized,
  select,
  type Select,
  sql,
  type Statement,
  subquery,
  table,
} from "../../sql/index.js";
import type { RecordLink, Target } from "../ir/index.js";
import { longKeySteps, withCarriedKey } from "./carried-key.js";
import { amongKeys, codeOf, equal, exists, namesOf, qualified, sought } from "./expressions.js";
import type { FlowStep } from "./flow-files.js";
import { candidates, keyStep, probeKey, soughtKey, writtenKeys } from "./key-steps.js";
import { earlyStep, earlyTable, holdStep } from "./lookup-table.js";
import { addedOrigin } from "./origins.js";
import { REJECTED } from "./shared-steps.js";
import type { Tables } from "./tables.js";
import { countWritten, insertIntoTarget } from "./target-writes.js";

/** Writes the rows that are left, and says how many they should be. */
export function writeSteps(tables: Tables): readonly FlowStep[] {
  const { targets, config } = tables.flow;
  const upsert = config.mode === "upsert";
  const replace = upsert
    ? [
        ...targets.flatMap((target) => claimKeys(tables, target)),
        ...deleteDropped(tables),
        ...targets.flatMap((target) => deleteLostElements(tables, target)),
        ...replaceChildren(tables),
      ]
    : [];
  const writes = targets.flatMap((target) =>
    target.config.distinct
      ? [holdStep(tables, target), earlyStep(tables, target)]
      : insertSteps(tables, target, upsert && !belongsToParent(target)),
  );
  return [...replace, ...writes];
}

/** Its key holds its parent's, so no stored row is left to replace once the parent's children are deleted. */
function belongsToParent({ parentKey, key }: Target): boolean {
  return parentKey?.every((column) => key.includes(column)) ?? false;
}

function insertSteps(tables: Tables, target: Target, replaces: boolean): readonly FlowStep[] {
  const { table: name, path } = target.config;
  const inserted = withCarriedKey(tables.flow, target);
  const columns = target.columns.map((column) => {
    const value = lowerValue(inserted(column.value)).accepted?.code ?? codeOf(inserted(column.stored));
    return {
      name: column.name,
      value: column.takesDefault ? call(sql`pg_temp.${ident(tables.orDefault(column))}`, value) : value,
    };
  });
  const late = target.columns.filter(({ reference }) => reference && !reference.missing);
  const origin = addedOrigin(tables.flow, target);
  const rows = tables.select(target.rows, { columns: [...columns, ...origin], layout: "listed" });
  const count = replaces
    ? countUpserts(tables, target)
    : countWritten(target, { inserted: sql`count(*)` }, { from: table(tables.of(target.rows).name) });
  return [
    ...longKeySteps(tables, target),
    { file: "count", name: `count ${name}`, target: name, statements: [count] },
    {
      file: "load",
      name: `load ${name}`,
      note: [path, ...late.map((one) => `Missing keys in ${one.name} are settled after the load, in finalize.sql.`)],
      target: name,
      statements: [insertIntoTarget(target, rows, replaces, origin)],
    },
  ];
}

function countUpserts(tables: Tables, target: Target): Statement {
  // Another partition may be deleting the row, as one that the record which had it before has lost.
  const locks = target.parent !== undefined || target.recordLink !== undefined || tables.dropped.has(target);
  const probe = subquery({ ...probeKey(target.sqlName, target), locks }, "probe", ["found"]);
  return countWritten(
    target,
    { inserted: sql`count(*) - count(found)`, updated: sql`count(found)` },
    { from: candidates(tables, target), joins: [{ kind: "left lateral", relation: probe }] },
  );
}

function keysOf(tables: Tables, target: Target): Select {
  return select({ columns: soughtKey(target), from: candidates(tables, target) });
}

function claimKeys(tables: Tables, target: Target): readonly FlowStep[] {
  const written = writtenKeys(tables, target);
  if (!written) return [];
  return [keyStep("claim keys", target, insert({ table: written.table, rows: keysOf(tables, target) }), written)];
}

// A row whose key does not hold its parent's may have been stored under another parent, with children of its own.
function replaceChildren(tables: Tables): readonly FlowStep[] {
  return tables.flow.targets
    .filter((target) => !belongsToParent(target))
    .flatMap((target) => deleteBelow(tables, target, keysOf(tables, target), `under ${target.config.table}, replace`));
}

/** What is stored under the key of a row that `drop_row` has dropped goes too, unless this run has written it. */
function deleteDropped(tables: Tables): readonly FlowStep[] {
  return [...tables.dropped].flatMap(([target, { name, columns }]) => {
    const key = sought(qualified("dropped", namesOf(columns)), target.key);
    const written = writtenKeys(tables, target);
    const isOlder = written ? [code`${parenthesized(probeKey(written.table, target, key))} IS NULL`] : [];
    const where = [sql`_record NOT IN (SELECT _record FROM ${ident(REJECTED)})`, ...isOlder];
    const keys = select({ columns: key, from: table(name, "dropped"), where });
    const purpose = `for a dropped row of ${target.config.table}, delete from`;
    const own = deleteStep(target, amongKeys(target.sqlName, namesOf(target.key), keys), purpose);
    return [...deleteBelow(tables, target, keys, purpose), own];
  });
}

/** Without `parent:`, the rows that the records still give are replaced by key, so only their other rows go. */
function deleteLostElements(tables: Tables, target: Target): readonly FlowStep[] {
  const { recordLink, sqlName, config } = target;
  if (!recordLink) return [];
  const records = tables.select(undefined, { columns: linkValues(target, recordLink) });
  const isOfRecords = amongKeys(sqlName, namesOf(recordLink.columns), records, recordLink.columns);
  const key = qualified("stored", namesOf(target.key));
  // Two records may have one link, and then neither takes the rows that the other has written.
  const written = writtenKeys(tables, target);
  const isWritten = select({
    columns: [sql`true`],
    from: table(written?.table ?? earlyTable(tables, target), "written"),
    where: [equal(qualified("written", namesOf(target.key)), key)],
    limit: 1,
  });
  const where = [
    ...isOfRecords,
    code`NOT ${exists(candidates(tables, target), equal(key, soughtKey(target)))}`,
    code`${parenthesized(isWritten)} IS NULL`,
  ];
  const stored = table(sqlName, "stored");
  const lock: FlowStep = {
    file: "load",
    name: `lock the records' rows in ${config.table}`,
    note: "Another partition may have a record with the same values, and the next step must see what that has written.",
    when: written?.when,
    target: config.table,
    statements: [select({ columns: [], from: stored, where: isOfRecords, locks: true })],
  };
  const purpose = `for lost elements of ${config.table}, delete from`;
  const keys = select({ columns: sought(key, target.key), from: stored, where });
  return [
    ...(written ? [lock] : []),
    ...deleteBelow(tables, target, keys, purpose),
    deleteStep(target, where, purpose),
  ];
}

/** Outside the key, an existing column may have a type that takes a value and cannot be compared with it, as an enum does text. */
function linkValues({ sqlName, key }: Target, { columns, values }: RecordLink): readonly Code[] {
  return sought(values.map(codeOf), columns).map((value, nth) => {
    const linked = columns[nth]!;
    if (key.includes(linked)) return value;
    const none = select({ columns: [ident(linked.name)], from: table(sqlName), limit: 0 });
    // `coalesce` gives a domain's base type, which may be null.
    return callHelper("as_type_of", call(sql`coalesce`, parenthesized(none), sql`NULL`), value);
  });
}

/** Deletes the stored children, at any depth, of the rows with these keys. */
function deleteBelow(tables: Tables, parent: Target, keys: Select, purpose: string): readonly FlowStep[] {
  return tables.flow.targets
    .filter((child) => child.parent === parent && child.parentKey)
    .flatMap((child) => {
      const where = amongKeys(child.sqlName, namesOf(child.parentKey ?? []), keys);
      const childKey = sought(qualified("stored", namesOf(child.key)), child.key);
      const childKeys = select({ columns: childKey, from: table(child.sqlName, "stored"), where });
      return [...deleteBelow(tables, child, childKeys, purpose), deleteStep(child, where, purpose)];
    });
}

function deleteStep(target: Target, where: readonly Code[], purpose: string): FlowStep {
  const { table: name, path } = target.config;
  const remove: Statement = {
    ...countWritten(target, { deleted: sql`count(*)` }, { from: table("deleted") }),
    with: [
      {
        name: "deleted",
        statement: { kind: "delete", table: target.sqlName, alias: "stored", where, returning: sql`1` },
      },
    ],
  };
  return { file: "load", name: `${purpose} ${name}`, note: path, target: name, statements: [remove] };
}
