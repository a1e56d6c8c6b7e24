import { lowerValue } from "../../core/lower/index.js";
import { call, ident, insert, select, type Select, sql, type Statement, subquery, table } from "../../sql/index.js";
import type { Target } from "../ir/index.js";
import { amongKeys, codeOf, namesOf, qualified, sought } from "./expressions.js";
import type { FlowStep } from "./flow-files.js";
import { candidates, keyStep, probeKey, soughtKey, writtenKeys } from "./key-steps.js";
import { earlyStep, holdStep } from "./lookup-table.js";
import { addedOrigin } from "./origins.js";
import type { Tables } from "./tables.js";
import { countWritten, insertIntoTarget } from "./target-writes.js";

/** Writes the rows that are left, and says how many they should be. */
export function writeSteps(tables: Tables): readonly FlowStep[] {
  const { targets, config } = tables.flow;
  const upsert = config.mode === "upsert";
  const replace = upsert ? [...targets.flatMap((target) => claimKeys(tables, target)), ...replaceChildren(tables)] : [];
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
  const columns = target.columns.map((column) => {
    const value = lowerValue(column.value).accepted?.code ?? codeOf(column.stored);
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
  const probe = subquery(probeKey(target.sqlName, target), "probe", ["found"]);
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
  const { targets } = tables.flow;
  const below = (parent: Target, keys: Select, owner: Target): readonly FlowStep[] =>
    targets
      .filter((child) => child.parent === parent && child.parentKey)
      .flatMap((child) => {
        const { table: name, path } = child.config;
        const where = amongKeys(child.sqlName, namesOf(child.parentKey ?? []), keys);
        const childKey = sought(qualified("stored", namesOf(child.key)), child.key);
        const childKeys = select({ columns: childKey, from: table(child.sqlName, "stored"), where });
        const remove: Statement = {
          ...countWritten(child, { deleted: sql`count(*)` }, { from: table("deleted") }),
          with: [
            {
              name: "deleted",
              statement: { kind: "delete", table: child.sqlName, alias: "stored", where, returning: sql`1` },
            },
          ],
        };
        return [
          ...below(child, childKeys, owner),
          {
            file: "load",
            name: `under ${owner.config.table}, replace ${name}`,
            note: path,
            target: name,
            statements: [remove],
          },
        ];
      });
  return targets
    .filter((target) => !belongsToParent(target))
    .flatMap((target) => below(target, keysOf(tables, target), target));
}
