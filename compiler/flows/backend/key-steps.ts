import { templates } from "#generated/templates-flows.js";
import type { Condition } from "../../../runtime/plan/step.js";
import { generatedName } from "../../sql/generated-name.js";
import { ident, join, literal, render, type Sql, sql } from "../../sql/sql.js";
import type { Column, Flow, Target } from "../ir.js";
import { rowAlias } from "../names.js";
import { removeRecords } from "./rejections.js";
import type { StepText } from "./sql-file.js";
import { equal, lines, namesOf, qualified, select, sought, tuple } from "./statements.js";
import type { Tables } from "./tables.js";

const TAKEN = literal("another record has this key");

/** When a check runs: always, or under one of some conditions. */
type When = { readonly when?: readonly Condition[] };

/** When two rows of one run could share a key; undefined if they never could. */
function clashesInRun({ config, key, keyDoubts }: Target): When | undefined {
  if (key.length === 0 || config.distinct) return undefined;
  if (!keyDoubts) return {};
  return keyDoubts.includes("keys_may_repeat") ? { when: ["keys_may_repeat"] } : undefined;
}

/** An upsert may replace a row from before, but not one of this run, so it lists the keys that it writes. */
export function keyLedger(tables: Tables, target: Target): ({ readonly table: string } & When) | undefined {
  const clashes = tables.flow.config.mode === "upsert" ? clashesInRun(target) : undefined;
  return clashes && { table: tables.workTable("keys", target), ...clashes };
}

/** Whether a record can lose one key while it holds another, so that who wins depends on who else lost. */
export function needsContest({ targets }: Flow): boolean {
  const clashing = targets.filter((target) => clashesInRun(target));
  return clashing.length > 1 || clashing.some((target) => target.rows.path.length > 0);
}

/** Rejects the records whose keys are taken. They come last, so that a record rejected for anything else holds none. */
export function keySteps(tables: Tables): readonly StepText[] {
  const { targets } = tables.flow;
  const keyed = targets.filter(({ key, config }) => key.length > 0 && !config.distinct);
  const alone = keyed.flatMap((target) => [withinRecord(tables, target), againstStored(tables, target)].flat());
  const contested = keyed.flatMap((target) => {
    const clashes = clashesInRun(target);
    return clashes ? [{ target, ...clashes }] : [];
  });
  if (contested.length === 0) return alone;
  const remove = removeRecords(
    "_ferry_rejected",
    contested.map(({ target }) => tables.of(target.rows)),
  );
  const contest = needsContest(tables.flow);
  const when = contested.every((one) => one.when) ? contested[0]?.when : undefined;
  const between = contested.map(({ target, ...rest }) => ({
    name: `repeated keys of ${target.config.table}`,
    note: `${target.config.path}.key`,
    ...rest,
    statements: [contest ? contestKeys(tables, target) : rejectRepeats(tables, target)],
  }));
  const settle = {
    name: "settle keys",
    note: "In source order, a record gets all of its keys or none.",
    when,
    statements: [render(templates["settle-keys"], { reason: TAKEN })],
  };
  return [
    ...alone,
    { name: "release keys", note: "A rejected record holds no key.", when, statements: remove },
    ...between,
    ...(contest ? [settle] : []),
  ];
}

function withinRecord(tables: Tables, target: Target): readonly StepText[] {
  if (target.keyDoubts || target.rows.path.length === 0) return [];
  const condition = sql`GROUP BY _record, ${join(candidateKey(target))} HAVING count(*) > 1`;
  const statements = [rejectKeys(tables, target, literal("two rows of this record have this key"), condition)];
  return [{ name: `keys within a record of ${target.config.table}`, note: `${target.config.path}.key`, statements }];
}

function againstStored(tables: Tables, target: Target): readonly StepText[] {
  const stored =
    tables.flow.config.mode === "upsert"
      ? keyLedger(tables, target)
      : { table: target.config.table, when: target.keyDoubts };
  if (!stored) return [];
  const statements = [rejectKeys(tables, target, TAKEN, sql`WHERE ${isStored(stored.table, target)}`)];
  return [
    { name: `taken keys of ${target.config.table}`, note: `${target.config.path}.key`, when: stored.when, statements },
  ];
}

function rejectRepeats(tables: Tables, target: Target): Sql {
  const nth = sql`row_number() OVER (PARTITION BY ${join(target.key.map((column) => column.stored))} ORDER BY record._record)`;
  return rejectKeys(tables, target, TAKEN, sql`WHERE nth > 1`, [{ name: "nth", value: nth }]);
}

function contestKeys(tables: Tables, target: Target): Sql {
  const view = {
    ...describeKey(target),
    key: join(candidateKey(target)),
    candidates: lines(candidates(tables, target)),
  };
  return render(templates["contest-keys"], view);
}

function rejectKeys(
  tables: Tables,
  target: Target,
  reason: Sql,
  condition: Sql,
  more: readonly { name: string; value: Sql }[] = [],
): Sql {
  return render(templates["reject-keys"], {
    ...describeKey(target),
    reason,
    condition,
    candidates: lines(candidates(tables, target, more)),
  });
}

function describeKey(target: Target): { target: Sql; column: Sql; value: Sql } {
  const column = literal(namesOf(target.key).join(", "));
  return { target: literal(target.config.table), column, value: sql`${tuple(candidateKey(target))}::text` };
}

/** Selects `_record` and the key of each of a target's rows, to be called `candidate`. */
export function candidates(
  tables: Tables,
  { rows, key }: Target,
  more: readonly { name: string; value: Sql }[] = [],
): Sql {
  const record = { name: "_record", value: sql`${ident(rowAlias(rows.path.length))}._record` };
  const columns = key.map((column) => ({ name: candidateName(column), value: column.stored }));
  return select(
    [record, ...columns, ...more],
    tables.from(
      rows,
      columns.map(({ value }) => value),
    ),
  );
}

/** True if `table` has a candidate's key, and otherwise null. It is an index probe, where `EXISTS` would be a scan. */
export function isStored(table: string, target: Target): Sql {
  return sql`(SELECT true FROM ${ident(table)} AS stored WHERE ${equal(qualified("stored", namesOf(target.key)), soughtKey(target))} LIMIT 1)`;
}

export function soughtKey(target: Target): readonly Sql[] {
  return sought(candidateKey(target), target.key);
}

function candidateKey({ key }: Target): readonly Sql[] {
  return qualified("candidate", key.map(candidateName));
}

function candidateName({ name }: Column): string {
  return generatedName(`key_${name}`);
}
