// Taking back what a flow's records made: the listed ones, or for a driver that is reloaded, all of them.
import type { FollowedDriver, OriginTable, Step } from "../../../runtime/plan/index.js";
import {
  code,
  type Code,
  column,
  type Delete,
  insert,
  type Query,
  type Relation,
  select,
  sql,
  type Statement,
  table,
  type TableName,
} from "../../sql/index.js";
import { fieldNamed, type Input, type Target } from "../ir/index.js";
import {
  earlyTable,
  type FlowFiles,
  type FlowStep,
  holdingTable,
  namesOf,
  originOf,
  type Tables,
} from "../lower/index.js";
import { lettersTable, linkTables, originIn, originTables } from "./follow-tables.js";
import { isListed, KEYS_GIVEN, keysFrom, type Listed, listKeys, parsedKey, storedKey } from "./keys.js";
import { releaseHeld } from "./lookup-steps.js";

export function listedRecords({ flow }: Tables): Listed {
  return { table: "_ferry_changed", origin: originOf(flow.driver) };
}

export function listStep(tables: Tables): FlowStep {
  const note = `\`$1\` has the keys of the records of \`${tables.flow.driver.staging.label}\` that have changed.`;
  return { file: "follow", name: "list changed records", note, statements: [listKeys(listedRecords(tables))] };
}

/** The conditions under which a target's row, called `stored`, is a listed record's, or any of a reloaded driver's. */
export function isTakenBack(tables: Tables, target: Target): readonly Code[] {
  const origin = originIn(tables, target);
  return tables.flow.driver.followed
    ? isListed(listedRecords(tables), target.sqlName, origin)
    : ownRows(target, origin);
}

/** The conditions that leave out the rows which other flows wrote. */
function ownRows({ config }: Target, origin: readonly string[]): readonly Code[] {
  return config.shared ? origin.slice(0, 1).map((name) => code`${column("stored", name)} IS NOT NULL`) : [];
}

/** Children go before their parents. */
export function removeSteps(tables: Tables): readonly FlowStep[] {
  const { followed } = tables.flow.driver;
  const remove = (name: TableName, where: readonly Code[]): Delete => ({
    kind: "delete",
    table: name,
    alias: where.length > 0 ? "stored" : undefined,
    where,
  });
  const fromWorkTable = (name: string): Delete => remove(name, followed ? isListed(listedRecords(tables), name) : []);
  const ofTarget = (target: Target): readonly Statement[] => {
    if (!target.config.distinct) return [remove(target.sqlName, isTakenBack(tables, target))];
    const [held, early] = [fromWorkTable(holdingTable(tables, target)), remove(earlyTable(tables, target), [])];
    return followed ? [releaseHeld(tables, target, held), early] : [remove(target.sqlName, []), held, early];
  };
  return [
    ...tables.flow.targets.toReversed().map((target): FlowStep => {
      const { table: name, path } = target.config;
      return { file: "follow", name: `take back ${name}`, note: path, target: name, statements: ofTarget(target) };
    }),
    { file: "follow", name: "take back links", statements: followed ? linkTables(tables).map(fromWorkTable) : [] },
  ];
}

/** Gives the keys of the listed records' rows in a table that another flow follows. */
export function readKeysStep(tables: Tables, target: Target): FlowStep {
  return {
    file: "follow",
    name: `keys in ${target.config.table}`,
    note: "For the flows that read it, before its rows are taken back and again after they are loaded.",
    statements: [
      keysFrom(storedKey(target), { from: table(target.sqlName, "stored"), where: isTakenBack(tables, target) }),
    ],
  };
}

export function emitLetters(tables: Tables, files: FlowFiles): FollowedDriver["letters"] {
  const listed = listedRecords(tables);
  const name = lettersTable(tables);
  const given: Relation = {
    kind: "function",
    call: code`ROWS FROM (${KEYS_GIVEN}, unnest($2::bigint[]), unnest($3::boolean[]))`,
    alias: "given",
    columns: ["key", "letter", "clash"],
  };
  const rows = select({
    columns: [...parsedKey(listed.origin), sql`letter`, sql`clash`],
    from: given,
    where: [sql`key IS NOT NULL`],
  });
  const add = (step: string, note: string, statement: Statement): Step =>
    files.add({ file: "follow", name: step, note, statements: [statement] });
  return {
    remove: add("take back dead letters", "The letters that it gives are then deleted from _ferry_dlq.", {
      kind: "delete",
      table: name,
      alias: "stored",
      where: isListed(listed, name),
      returning: sql`letter`,
    }),
    add: add(
      "note dead letters",
      "The origin of each new letter, in the first load too.",
      insert({ table: name, rows }),
    ),
    clashes: add(
      "clashes",
      "These records are tried again now and then, since what was in their way may have gone.",
      keysFrom(originValues(tables, { table: name, role: "letters", origin: namesOf(listed.origin) }), {
        from: table(name, "stored"),
        where: [sql`clash`],
      }),
    ),
  };
}

export function originsStep(tables: Tables): FlowStep {
  const queries = originTables(tables).map((holder) => {
    const target = tables.flow.targets.find(({ config }) => config.table === holder.table);
    const rows = {
      from: table(target?.sqlName ?? holder.table, "stored"),
      where: target && ownRows(target, holder.origin),
    };
    return { ...keysFrom(originValues(tables, holder), rows), distinct: undefined };
  });
  const statement: Query = { kind: "set operation", operator: "UNION", queries };
  const note = "Every record that has left anything here, for a resync or a TRUNCATE of the source.";
  return { file: "follow", name: "origins", note, statements: [statement] };
}

/** An existing table may hold a copied key in a wider type, which prints it in another way. */
function originValues({ flow }: Tables, { origin }: OriginTable): readonly Code[] {
  return originOf(flow.driver).map(({ name, postgresType }, nth) => {
    const stored = column("stored", origin[nth] ?? name);
    return stored.name.startsWith(name) ? stored : code`${stored}::${postgresType}`;
  });
}

/** A document's `_id` may be 1 and then 1.0, and a text may be compared whatever its case. */
export function hasLooseKeys({ staging, schema }: Input): boolean {
  const kinds = schema.key.map((name) => fieldNamed(staging.type, name)?.type.kind);
  return staging.shape === "documents" || kinds.some((kind) => kind === "utf8" || kind === "list");
}
