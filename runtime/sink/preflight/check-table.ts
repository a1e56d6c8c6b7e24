import type { Client } from "pg";
import type { PlanFlow, PlanForeignKey, PlanTarget } from "../../plan/index.js";
import { quoteName } from "../../postgres/index.js";
import { recordedWriters } from "../../store/index.js";
import {
  describeTargets,
  equivalentKey,
  type ForeignKey,
  hasRows,
  isKeyIndex,
  isUniqueOn,
  missingIndexes,
  otherDeleteRule,
  quoteTable,
  settlingOf,
  targetOids,
  type Table,
  wantedForeignKeys,
} from "../inspect/index.js";
import { type Load, type Refusal, type Sink, writersOf } from "../session/index.js";
import { checkColumns } from "./check-columns.js";
import { checkFollowed } from "./check-followed.js";

/** A target whose table is there already, and will still be after any `--fresh`. */
export interface ExistingTarget {
  readonly sink: Sink;
  readonly load: Load;
  readonly flow: PlanFlow;
  readonly target: PlanTarget;
  readonly table: Table;
  /** For a table of ferryc's own that `--fresh` truncates: what was added to it. */
  readonly added?: readonly string[];
}

type Rule = (client: Client, existing: ExistingTarget) => Promise<readonly Refusal[]> | readonly Refusal[];

/** Each stage relies on those before it: a table cannot be read without the right to. */
const STAGES: readonly (readonly Rule[])[] = [
  [isTable],
  [isOwnedToFollow],
  [hasPrivileges],
  [
    isEmpty,
    fitsColumns,
    hasKey,
    keyComparesAsItsColumns,
    movesSequences,
    canBeAltered,
    hasDeleteRules,
    cascadesNowhere,
    canBeFollowed,
  ],
];

export async function checkTable(client: Client, existing: ExistingTarget): Promise<readonly Refusal[]> {
  const refusals: Refusal[] = [];
  for (const rules of STAGES) {
    for (const rule of rules) refusals.push(...(await rule(client, existing)));
    if (refusals.length > 0) break;
  }
  return refusals;
}

function refusal({ flow, target }: ExistingTarget, problem: string, help: string): Refusal {
  return { message: `flows[${flow.name}].to.${target.table}: ${problem}`, help };
}

function isTable(_: Client, existing: ExistingTarget): Refusal[] {
  const { name, kind } = existing.table;
  if (kind === "partitioned table" && existing.target.only) {
    return [
      refusal(
        existing,
        `\`${name}\` is partitioned, so under \`only: true\` it has no rows`,
        "take `only:` out of the flow's `from:`",
      ),
    ];
  }
  if (kind === "table" || kind === "partitioned table") return [];
  return [
    refusal(existing, `\`${name}\` exists on the sink as a ${kind}, not a table`, "give the target another name"),
  ];
}

async function isOwnedToFollow(client: Client, existing: ExistingTarget): Promise<Refusal[]> {
  const { table, load } = existing;
  if (!load.follows || table.owned) return [];
  const { rows } = await client.query<{ role: string }>("SELECT quote_ident(current_user) AS role");
  return rows.map(({ role }) =>
    refusal(
      existing,
      `the role ${role} does not own \`${table.name}\`, which following alters until cutover`,
      `connect as its owner, or run ALTER TABLE ${quoteTable(table)} OWNER TO ${role}`,
    ),
  );
}

function canBeFollowed(client: Client, { load, flow, target, table }: ExistingTarget): Promise<Refusal[]> | Refusal[] {
  return load.follows ? checkFollowed(client, flow, target, table) : [];
}

/** The command that starts this load over. */
function freshCommand({ follows }: Load): string {
  return `\`ferryc ${follows ? "follow" : "run"} --fresh\``;
}

async function hasPrivileges(client: Client, existing: ExistingTarget): Promise<Refusal[]> {
  const { flow, target, table, load } = existing;
  const needed = ["SELECT", "INSERT"];
  const [upsert, { updates, deletes }] = [flow.mode === "upsert", settlingOf(flow, target)];
  if (load.follows || updates || (upsert && target.parent === undefined)) needed.push("UPDATE");
  if (load.follows || deletes || target.recordLink || (upsert && target.parent !== undefined)) needed.push("DELETE");
  if (load.existingRows === "fresh") needed.push("TRUNCATE");
  const { rows } = await client.query<{ missing: string; role: string }>(
    `SELECT string_agg(needed, ', ') AS missing, quote_ident(current_user) AS role FROM unnest($2::text[]) AS needed
     WHERE NOT has_table_privilege($1::oid, needed) HAVING count(*) > 0`,
    [table.oid, needed],
  );
  return rows.map(({ missing, role }) =>
    refusal(
      existing,
      `the role ${role} lacks the ${missing} privilege on \`${table.name}\``,
      `GRANT ${missing} ON ${quoteTable(table)} TO ${role}`,
    ),
  );
}

async function isEmpty(client: Client, existing: ExistingTarget): Promise<Refusal[]> {
  const { flow, table, load } = existing;
  if ((flow.mode === "upsert" && !load.follows) || load.existingRows !== "refuse") return [];
  if (!(await hasRows(client, table))) return [];
  if (load.follows) {
    const problem = `\`${table.name}\` already holds rows, and following needs empty targets`;
    return [refusal(existing, problem, `${freshCommand(load)} empties the targets and starts over`)];
  }
  if (await holdsOnlyOthers(client, existing)) return [];
  return [
    refusal(
      existing,
      `\`${table.name}\` already holds rows, and \`mode: insert\` never overwrites`,
      "`ferryc run --fresh` starts over, `ferryc run --append` adds to them, and `ferryc resume` continues an unfinished run",
    ),
  ];
}

/** A shared table need be empty only for its first writer. */
async function holdsOnlyOthers(client: Client, { sink, flow, target, table }: ExistingTarget): Promise<boolean> {
  const writers = target.sharedBy && (await recordedWriters(client, sink, table.oid));
  return writers?.every((name) => name !== flow.name && target.sharedBy?.includes(name)) ?? false;
}

async function fitsColumns(client: Client, { load, flow, target, table, added }: ExistingTarget): Promise<Refusal[]> {
  const refusals = await checkColumns(client, flow, target, table);
  const recreate = added
    ? `; --fresh does not create the table anew, which would lose ${added.join(", ")}`
    : `; or ${freshCommand(load)} creates the table anew`;
  return table.createdByFerryc ? refusals.map(({ message, help }) => ({ message, help: help + recreate })) : refusals;
}

function hasKey(_: Client, existing: ExistingTarget): Refusal[] {
  const { flow, target, table } = existing;
  if (target.key.length === 0 || isUniqueOn(table, target.key)) return [];
  const key = `(${target.key.join(", ")})`;
  if (table.createdByFerryc) {
    if (!table.indexes.some((index) => index.primary)) return [];
    return [
      refusal(
        existing,
        `\`${table.name}\` was created with a key other than ${key}`,
        `${freshCommand(existing.load)} creates it anew`,
      ),
    ];
  }
  if (flow.mode !== "upsert" || target.parent !== undefined) return [];
  return [
    refusal(
      existing,
      `\`${table.name}\` has no unique index on the upsert key ${key}`,
      `CREATE UNIQUE INDEX ON ${quoteTable(table)} (${target.key.map(quoteName).join(", ")})`,
    ),
  ];
}

/** An upsert would replace a row that its SQL, which compares as the columns do, had not found. */
function keyComparesAsItsColumns(_: Client, existing: ExistingTarget): Refusal[] {
  const { flow, target, table } = existing;
  if (flow.mode !== "upsert") return [];
  return table.indexes
    .filter((index) => index.looserThanColumn && isKeyIndex(index, target.key))
    .map(({ name }) =>
      refusal(
        existing,
        `the index \`${name}\` takes keys for equal that their column tells apart, so records would replace each other`,
        "give the column the index's collation, or use `mode: insert`",
      ),
    );
}

async function movesSequences(client: Client, existing: ExistingTarget): Promise<Refusal[]> {
  const refusals: Refusal[] = [];
  for (const { name, sequence } of existing.table.columns) {
    if (sequence === null) continue;
    const mapped = existing.target.columns.some((column) => column.name === name);
    const needed = mapped ? ["SELECT", "UPDATE"] : ["USAGE"];
    // An identity column draws on its sequence without any privilege.
    const { rows } = await client.query(
      `SELECT FROM unnest($2::text[]) AS needed WHERE NOT has_sequence_privilege($1::text, needed) AND ($3 OR NOT EXISTS (
         SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = $1::regclass AND deptype = 'i'))`,
      [sequence, needed, mapped],
    );
    if (rows.length === 0) continue;
    const problem = mapped ? `move the sequence ${sequence} past the loaded ids` : `use the sequence ${sequence}`;
    refusals.push(
      refusal(existing, `the role may not ${problem}`, `GRANT ${needed.join(", ")} ON SEQUENCE ${sequence} to it`),
    );
  }
  return refusals;
}

async function canBeAltered(client: Client, existing: ExistingTarget): Promise<Refusal[]> {
  const { sink, target, table } = existing;
  const refusals: Refusal[] = [];
  const blocked = (action: string, otherwise: string): void => {
    refusals.push(refusal(existing, `the role may not ${action}`, `connect as the tables' owner, or ${otherwise}`));
  };
  for (const key of sink.database.foreignKeys === "defer" && !existing.load.follows ? table.foreignKeys : []) {
    if (!key.enforced || (table.owned && key.restorable)) continue;
    blocked(`drop and restore the foreign key \`${key.name}\``, "set `foreign_keys: enforce` on the connection");
  }
  if (table.owned) return refusals;
  if (sink.database.dropIndexes && table.indexes.some((index) => index.droppable)) {
    blocked(`drop the indexes of \`${table.name}\``, "set `drop_indexes: false` on the connection");
  }
  for (const { columns } of missingIndexes(target, table)) {
    blocked(`index \`${table.name}\` on (${columns.join(", ")})`, "create the index beforehand");
  }
  for (const key of wantedForeignKeys(target, table)) {
    if (await existingKey(client, existing, key)) continue;
    blocked(`add a foreign key from \`${table.name}\` to \`${key.references.table}\``, "take out `references:`");
  }
  return refusals;
}

async function existingKey(
  client: Client,
  { sink, table }: ExistingTarget,
  wanted: PlanForeignKey,
): Promise<ForeignKey | undefined> {
  const name = wanted.references.table;
  const referenced = (await describeTargets(client, sink, writersOf(sink, name))).get(name);
  return referenced && equivalentKey(table, wanted, referenced);
}

async function hasDeleteRules(client: Client, existing: ExistingTarget): Promise<Refusal[]> {
  const { target, table } = existing;
  const refusals: Refusal[] = [];
  for (const wanted of target.foreignKeys.filter(({ onDelete }) => onDelete)) {
    const key = await existingKey(client, existing, wanted);
    const differs = key && otherDeleteRule(key, wanted);
    const required = table.columns.find(({ name, notNull }) => notNull && wanted.columns.includes(name));
    if (key && differs) {
      const drop = `ALTER TABLE ${quoteTable(table)} DROP CONSTRAINT ${quoteName(key.name)}`;
      refusals.push(refusal(existing, differs, `${drop}, and the run adds the flow's; or take out \`on_delete\``));
    } else if (!key && required && wanted.onDelete === "set_null") {
      const problem = `\`${table.name}.${required.name}\` is NOT NULL, so \`on_delete: set_null\` could never work`;
      refusals.push(refusal(existing, problem, "let the column hold null, or choose another `on_delete`"));
    }
  }
  return refusals;
}

/** Replacing a child's rows would delete or blank rows that the flow knows nothing of. */
async function cascadesNowhere(client: Client, existing: ExistingTarget): Promise<Refusal[]> {
  const { sink, load, flow, target, table } = existing;
  const deletes = target.parent !== undefined || target.recordLink !== undefined || settlingOf(flow, target).deletes;
  if (flow.mode !== "upsert" || !deletes) return [];
  // Children are rewritten with their record, but a `references:` may lead from one record's rows to another's.
  const children = flow.targets.filter(
    ({ parent, foreignKeys }) =>
      parent !== undefined &&
      !foreignKeys.some(
        ({ references, onDelete }) => onDelete && references.table === target.table && parent !== target.table,
      ),
  );
  // The foreign keys of the run's own targets are dropped for the load.
  const harmless =
    sink.database.foreignKeys === "defer" ? load.flows.map((each) => each.flow) : [{ ...flow, targets: children }];
  const { rows } = await client.query<{ name: string; holder: string }>(
    `SELECT conname AS name, conrelid::regclass::text AS holder FROM pg_constraint
     WHERE confrelid = $1 AND confdeltype IN ('c', 'n', 'd') AND conparentid = 0
       AND pg_get_constraintdef(oid) !~ ' NOT ENFORCED$'
       AND conrelid <> ALL ($2::oid[])`,
    [table.oid, await targetOids(client, sink, harmless)],
  );
  return rows.map(({ name, holder }) =>
    refusal(
      existing,
      `an upsert deletes and rewrites the rows of \`${table.name}\`, which would cascade to \`${holder}\` through \`${name}\``,
      `take the ON DELETE action off \`${name}\`, or use \`mode: insert\``,
    ),
  );
}
