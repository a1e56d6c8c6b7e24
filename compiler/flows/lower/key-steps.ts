import { type Condition, KEY_IS_TAKEN } from "../../../runtime/plan/index.js";
import {
  code,
  type Code,
  column,
  generatedName,
  insert,
  literal,
  type Named,
  parenthesized,
  type Relation,
  select,
  type Select,
  sql,
  type Statement,
  subquery,
  table,
  type TableName,
} from "../../sql/index.js";
import { type Column, type Flow, rowAlias, type Target } from "../ir/index.js";
import { codeOf, equal, namesOf, over, qualified, sought, tuple } from "./expressions.js";
import type { FlowStep } from "./flow-files.js";
import { reject, removeRecords } from "./rejections.js";
import { CONTESTED, REJECTED } from "./shared-steps.js";
import type { Tables } from "./tables.js";

/** When a check runs: always, or under one of some conditions. */
type When = { readonly when?: readonly Condition[] };

/** When two rows of one run could share a key; undefined if they never could. */
function clashesInRun({ config, key, keyMayRepeatWhen }: Target): When | undefined {
  if (key.length === 0 || config.distinct) return undefined;
  if (!keyMayRepeatWhen) return {};
  return keyMayRepeatWhen.includes("keys_may_repeat") ? { when: ["keys_may_repeat"] } : undefined;
}

/** The conditions under which any of a flow's keys could repeat within a run; undefined if one always could. */
export function repeatsWhen({ targets }: Flow): When["when"] {
  const clashes = targets.flatMap((target) => clashesInRun(target) ?? []);
  return clashes.every(({ when }) => when) ? clashes[0]?.when : undefined;
}

/** An upsert may replace a row from before, but not one of this run, so it lists the keys that it writes in a table. */
export function writtenKeys(tables: Tables, target: Target): ({ readonly table: string } & When) | undefined {
  const clashes = tables.flow.config.mode === "upsert" ? clashesInRun(target) : undefined;
  return clashes && { table: tables.workTable("keys", target), ...clashes };
}

/** Whether a record can lose one key while it holds another, so that who wins depends on who else lost. */
export function needsContest({ targets }: Flow): boolean {
  const clashing = targets.filter((target) => clashesInRun(target));
  return clashing.length > 1 || clashing.some((target) => target.rows.path.length > 0);
}

/**
 * Rejects the records whose keys are taken, or lists their claims where it `needsContest`. They come last, so that a
 * record rejected for anything else holds no key.
 */
export function keySteps(tables: Tables): readonly FlowStep[] {
  const { flow } = tables;
  const keyed = flow.targets.filter(({ key, config }) => key.length > 0 && !config.distinct);
  const clashing = keyed.filter((target) => clashesInRun(target));
  const clashingTables = clashing.map(({ rows }) => tables.of(rows));
  const findRepeats = needsContest(flow) ? listClaims : rejectRepeats;
  return [
    ...keyed.flatMap((target) => [...withinRecord(tables, target), ...againstStored(tables, target)]),
    {
      file: "check",
      name: "release keys",
      note: "A rejected record holds no key.",
      when: repeatsWhen(flow),
      statements: removeRecords(REJECTED, clashingTables),
    },
    ...clashing.map((target) => keyStep("repeated keys", target, findRepeats(tables, target), clashesInRun(target))),
  ];
}

export function keyStep(name: string, { config }: Target, statement: Statement, runs?: When): FlowStep {
  return {
    file: "check",
    name: `${name} of ${config.table}`,
    note: `${config.path}.key`,
    when: runs?.when,
    target: config.table,
    statements: [statement],
  };
}

function withinRecord(tables: Tables, target: Target): readonly FlowStep[] {
  if (target.keyMayRepeatWhen || target.rows.path.length === 0) return [];
  const repeats = rejectKeys(target, "two rows of this record have this key", {
    from: candidates(tables, target),
    groupBy: [sql`_record`, ...candidateKey(target)],
    having: sql`count(*) > 1`,
  });
  return [keyStep("keys within a record", target, repeats)];
}

function againstStored(tables: Tables, target: Target): readonly FlowStep[] {
  const stored =
    tables.flow.config.mode === "upsert"
      ? writtenKeys(tables, target)
      : { table: target.sqlName, when: target.keyMayRepeatWhen };
  if (!stored) return [];
  const taken = rejectKeys(target, KEY_IS_TAKEN, {
    from: candidates(tables, target),
    where: [parenthesized(probeKey(stored.table, target))],
  });
  return [keyStep("taken keys", target, taken, stored)];
}

function rejectRepeats(tables: Tables, target: Target): Statement {
  const key = target.key.map(({ stored }) => codeOf(stored));
  const nth = over(sql`row_number()`, { partitionBy: key, orderBy: [column(rowAlias(0), "_record")] });
  return rejectKeys(target, KEY_IS_TAKEN, {
    from: candidates(tables, target, [{ name: "nth", value: nth }]),
    where: [sql`nth > 1`],
  });
}

function listClaims(tables: Tables, target: Target): Statement {
  const key = candidateKey(target);
  const counted = select({
    columns: [sql`*`, { name: "claims", value: over(sql`count(*)`, { partitionBy: key }) }],
    from: candidates(tables, target),
  });
  const claims = select({
    columns: [
      sql`_record`,
      literal(target.config.table),
      literal(keyName(target)),
      keyText(target),
      over(sql`dense_rank()`, { orderBy: key }),
    ],
    from: subquery(counted, "candidate"),
    where: [sql`claims > 1`],
  });
  return insert({ table: CONTESTED, rows: claims });
}

function rejectKeys(target: Target, reason: string, found: Omit<Select, "kind" | "columns">): Statement {
  const problem = { column: keyName(target), reason: literal(reason), value: keyText(target) };
  return reject(target.config.table, problem, found);
}

function keyName({ key }: Target): string {
  return namesOf(key).join(", ");
}

function keyText(target: Target): Code {
  return code`${tuple(candidateKey(target))}::text`;
}

/** `_record` and the key of each of a target's rows, called `candidate`. */
export function candidates(tables: Tables, { rows, key }: Target, more: readonly Named[] = []): Relation {
  const named = key.map((one) => ({ name: candidateName(one), value: codeOf(one.stored) }));
  const columns = [column(rowAlias(rows.path.length), "_record"), ...named, ...more];
  return subquery(tables.select(rows, { columns }), "candidate");
}

/** Gives true if the table has this key, and otherwise no row. It is an index probe, where `EXISTS` would be a scan. */
export function probeKey(
  name: TableName,
  target: Pick<Target, "key">,
  key: readonly Code[] = soughtKey(target),
): Select {
  const where = [equal(qualified("stored", namesOf(target.key)), key)];
  return select({ columns: [sql`true`], from: table(name, "stored"), where, limit: 1 });
}

export function soughtKey(target: Pick<Target, "key">): readonly Code[] {
  return sought(candidateKey(target), target.key);
}

function candidateKey({ key }: Pick<Target, "key">): readonly Code[] {
  return qualified("candidate", key.map(candidateName));
}

function candidateName({ name }: Column): string {
  return generatedName(`key_${name}`);
}
